// Sees inside a worker's launches: on `host` by the plug-in's trace, and on `cuda` by twins.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <unordered_set>

#include "cases/catalog.hpp"
#include "coverage/ptx/twins.hpp"

namespace warpcheck {

class Recorder {
 public:
  // It adds to `notes` what keeps it from seeing.
  Recorder(Target& target, std::set<std::string>& notes);

  // Call it before and after a case's first launch.
  void listen(const LoadedSubject& subject, bool begins);
  // What that launch ran. On `cuda` it may call `launch_again`, which must run the same case and
  // wait for it. Unless it `waits`, it goes without the twins that are not compiled yet.
  ptx::Reading read(const LoadedSubject& subject, bool waits,
                    const std::function<void()>& launch_again);
  // What it has not reported before, if there is any: of these points, and of the kernels so far.
  std::optional<Reach> news(const LoadedSubject& subject, const std::vector<std::uint64_t>& points);

 private:
  std::optional<ptx::Twins> twins_;
  Reach unreported_;
  std::map<std::string, std::unordered_set<std::uint64_t>> reported_;  // By plug-in.
};

}  // namespace warpcheck
