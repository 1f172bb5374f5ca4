// Fuzz campaigns. docs/explanation/fuzzing.md describes them.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "runs/runs.hpp"
#include "workers/worker.hpp"

namespace warpcheck {

struct FuzzOptions {
  std::vector<std::string> subjects;  // Empty for all.
  std::vector<Setting> settings;
  std::uint64_t seed = 0;
  double seconds = 0;  // For all subjects together.
  int shard = 0, shards = 1;
  std::vector<int> devices = {0};
  int jobs = 1;                     // Workers on each device.
  std::vector<std::string> merged;  // Campaigns or case files that join the corpus first.
  bool minimizes = false;
  bool instruments = true;  // On `cuda`, instrumented copies of the kernels guide it.

  // For comparisons: `check`'s cases in `check`'s order, and an end at the first finding.
  bool is_guided = true;
  bool stops_at_finding = false;
};

// Runs a slice of a campaign in a worker. The program must pass it to `serve_if_worker`.
extern const Service fuzz_service;

// Runs a campaign in `common.out`, or goes on with the one that is there. It ends early, with all
// its work saved, once `is_told_to_stop` is set. The result points into the supervisor, whose setup
// the other workers copy. Throws UsageError for bad input, and if it cannot write.
RunResult fuzz(Supervisor& supervisor, const CommonOptions& common, const FuzzOptions& options,
               const std::atomic<bool>& is_told_to_stop, const Observer& observer = {});

}  // namespace warpcheck
