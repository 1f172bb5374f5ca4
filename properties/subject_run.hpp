// What the drivers share: choosing subjects, and keeping the account of one.
#pragma once

#include "properties/clock.hpp"
#include "properties/drivers.hpp"
#include "properties/investigation.hpp"

namespace warpcheck {

// A few seconds' worth on either target.
inline std::int64_t default_cases(WarpcheckTarget target) {
  return target == WARPCHECK_TARGET_CUDA ? 4000 : 1000;
}

// The named subjects, or all. Throws for an unknown name, and for a named one that cannot run.
std::vector<const LoadedSubject*> select_subjects(const Supervisor& supervisor,
                                                  const std::vector<std::string>& names);

// Throws for a setting that names nothing of any subject, or that leaves no case: to any subject if
// they `are_named`, and otherwise to all.
void require_settings(const std::vector<const LoadedSubject*>& subjects,
                      const std::vector<Setting>& settings, bool are_named);

// Checks that findings can be saved and that the accepted ones can be read, and starts the worker.
RunResult begin_run(Supervisor& supervisor, const CommonOptions& common, std::uint64_t seed = 0);

// A case from a file, with what a saved finding says about replaying it.
struct StoredCase {
  CaseDocument document;
  Attempt attempt;
  bool was_finding = false;
  std::string checksum;
  NameMap<std::string> environment;
};

StoredCase read_stored_case(const CaseDocument& document, const LoadedSubject& subject);

class SubjectRun {
 public:
  SubjectRun(Supervisor& supervisor, const LoadedSubject& subject, const CommonOptions& common,
             const Observer& observer);

  bool is_skipped() const { return !result.skipped.empty(); }
  Investigation investigation(const Domain& domain) const;

  // Runs it, and records a finding if it fails. The counts are left to the caller.
  Outcome replay(const StoredCase& stored, const ReplayOptions& options);

  // Tells the observer, and adds the result to the run. The time is that since it began, unless
  // one is given.
  void finish(RunResult& run, std::optional<double> seconds = std::nullopt);

  Supervisor& supervisor;
  const LoadedSubject& subject;
  const CommonOptions& common;
  const Observer& observer;
  const Stopwatch watch;
  SubjectResult result;
  Expectations accepted;

 private:
  void note_not_reproduced(const StoredCase& stored);
  void add_finding(const StoredCase& stored, const ReplayOptions& options, Finding finding);
};

}  // namespace warpcheck
