// Runs cases in a worker, and turns its death or silence into an outcome. It never starts CUDA.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cases/catalog.hpp"
#include "workers/worker_process.hpp"

namespace warpcheck {

// How long a launch may take.
enum class Patience {
  usual,
  brief,      // While a hang is shrunk.
  confirming  // Three times the usual.
};

// One case, after others that put the subject in some state.
struct Attempt {
  Case c;
  std::vector<Case> after;
  RunOptions options;
  std::int64_t repeat = 1;
  double seconds = 0;  // No repeat starts after this, unless it is 0.
  Patience patience = Patience::usual;
};

struct Batch {
  Outcome last;        // Passed, unless the batch ended in a failure.
  std::int64_t index;  // Of the failing case, or of the failing repeat.
  Counts counts;       // Of the other generated cases.
  ExpectedCounts expected;
  // Instrumented code has cost the worker. The subject runs without it from now on.
  bool is_cut_short = false;
};

// Follows a request while it runs.
struct Watcher {
  // Many times a second.
  std::function<void(const Progress&)> on_progress = [](const Progress&) {};
  std::function<void(const std::string&)> on_event = [](const std::string&) {};
  // Once, in whatever way the request has ended.
  std::function<void(const Progress&)> on_end = [](const Progress&) {};
};

// Thrown once a supervisor's `is_interrupted` has returned true. Its worker is gone.
struct Interrupted {};

class Supervisor {
 public:
  // `launch_seconds` limits the whole of a launch, whatever progress it makes. With 0, a launch
  // that reports progress may go on for as long as it does, and any other gets a limit that grows
  // with the case.
  Supervisor(Setup given, double launch_seconds);

  Batch run(const LoadedSubject& subject, const Attempt& attempt);
  Batch run(const LoadedSubject& subject, const GeneratedCases& cases, const Watcher& watcher = {});
  // For a further service, which the program has given to `serve_if_worker`.
  Batch run(const Request& request, const Watcher& watcher);
  // Launches once in a worker behind compute-sanitizer, and fails if that reports anything.
  Outcome run_sanitized(const LoadedSubject& subject, const Attempt& attempt,
                        const std::string& tool);

  // Another for the same subjects, which any thread may use. This one must outlive it.
  std::unique_ptr<Supervisor> helper() const;
  // Takes the notes and the coverage that a helper has gathered.
  void take_over_from(const Supervisor& helper);

  // The next case runs in a new process.
  void restart() { worker_.reset(); }

  const WarpcheckDevice& device() { return greeting().device; }
  const NameMap<std::string>& environment() { return greeting().environment; }
  // The subjects' remarks since the last call.
  std::set<std::string> take_notes();

  // Runs a known-good kernel. Says what went wrong, if that fails or no worker starts.
  std::optional<std::string> why_unhealthy(const LoadedSubject& subject);

  std::function<bool()> is_interrupted = [] { return false; };
  const Setup setup;
  const std::shared_ptr<const Catalog> shared_catalog;
  const Catalog& catalog = *shared_catalog;
  const double timeout;
  Reaches reaches;  // Of the cases whose options had `covers`.

 private:
  Supervisor(Setup given, std::shared_ptr<const Catalog> loaded, double launch_seconds);

  const Reply& greeting();
  std::unique_ptr<WorkerProcess> spawn(const Command& launcher = {}) const;
  void start();
  void adopt(std::unique_ptr<WorkerProcess> worker);
  Batch exchange(Request request, Patience patience, const Watcher& watcher);
  double limit_for(double work, Patience patience) const;
  std::optional<Timeout> why_overdue(const Progress& progress, Patience patience, double seconds,
                                     double idle_seconds) const;

  std::unique_ptr<WorkerProcess> worker_;
  std::deque<std::unique_ptr<WorkerProcess>> spares_;
  std::optional<Reply> greeting_;
  std::set<std::string> notes_;
  std::set<std::string> uninstrumented_;  // Subjects.
  double compiling_seconds_ = 0;
};

}  // namespace warpcheck
