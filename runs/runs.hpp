// check, replay, profile and sweep, which differ only in where their cases come from.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cases/case_file.hpp"
#include "findings/accepted.hpp"
#include "findings/results.hpp"
#include "workers/supervisor.hpp"

namespace warpcheck {

struct CommonOptions {
  std::filesystem::path out = "out";
  unsigned properties = all_properties;
  double shrink_seconds = 20;
  double explain_seconds = infinity;  // Explaining never gets more time than shrinking.
  bool strict = false;                // Skipping any subject is an error.
  bool covers = false;                // `check` and `fuzz` report coverage.
  AcceptedFile accepted;
};

struct CheckOptions {
  std::vector<std::string> subjects;  // Empty for all.
  std::optional<std::int64_t> cases;
  std::optional<double> seconds;
  std::uint64_t seed = 0;
  std::vector<Setting> settings;
  // Files and folders of regression cases. With none, they are looked for in the project.
  std::vector<std::string> corpus;
  bool stops_at_finding = false;  // Even at one that says nothing of most cases.
  // Workers on `host`. Several would hide a fault that takes many launches in one process, and
  // nothing tells which subjects keep state. So only the user may ask for more.
  int jobs = 1;
};

struct ReplayOptions {
  std::vector<std::string> paths;
  std::string subject;
  std::optional<std::int64_t> repeat;
  bool shrink = false;
  bool dump = false;
  std::string sanitizer;
  std::vector<CaseDocument> documents;  // Of the paths, if they have been read: one may be a pipe.
};

// Reads the documents, and says whether a replay with that setup needs the production kernels too.
bool prepare_replay(const Setup& setup, ReplayOptions& options);

// Each throws UsageError, before it runs a case, for bad input.
RunResult check(Supervisor& supervisor, const CommonOptions& common, const CheckOptions& options,
                const Observer& observer = {});
RunResult replay(Supervisor& supervisor, const CommonOptions& common, const ReplayOptions& options,
                 const Observer& observer = {});
RunResult profile(Supervisor& supervisor, const CommonOptions& common, const CheckOptions& options,
                  const Observer& observer = {});
RunResult sweep(Supervisor& supervisor, const CommonOptions& common,
                const std::vector<std::string>& subjects, const Observer& observer = {});

}  // namespace warpcheck
