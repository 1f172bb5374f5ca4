// Shares generated cases among several workers, with the result that one worker would give, unless
// the subject keeps state between launches.
#pragma once

#include <functional>
#include <vector>

#include "workers/supervisor.hpp"

namespace warpcheck {

struct SharedBatch {
  // Its counts are of the cases before the first that failed, though later ones may have run.
  Batch batch;
  // The indices of the last cases that the failing one's worker had run before it, in order.
  std::vector<std::int64_t> earlier;
};

// `supervisor` takes part, and gets the notes and the coverage of the others.
SharedBatch search_together(Supervisor& supervisor, const LoadedSubject& subject,
                            const GeneratedCases& cases, int jobs,
                            const std::function<void(const Counts&)>& on_progress);

}  // namespace warpcheck
