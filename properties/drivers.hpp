// check, replay, profile and sweep, which differ only in where their cases come from.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/case_file.hpp"
#include "properties/results.hpp"
#include "properties/supervisor.hpp"

namespace warpcheck {

struct CommonOptions {
  std::filesystem::path out = "out";
  unsigned properties = all_properties;
  double shrink_seconds = 20;
  bool strict = false;  // Skipping any subject is an error.
  AcceptedFile accepted;
};

struct CheckOptions {
  std::vector<std::string> subjects;  // Empty for all.
  std::optional<std::int64_t> cases;
  std::optional<double> seconds;
  std::uint64_t seed = 0;
  std::vector<Setting> settings;
  std::filesystem::path regressions = "corpus/regressions";
};

struct ReplayOptions {
  std::vector<std::string> paths;
  std::string subject;
  std::optional<std::int64_t> repeat;
  bool shrink = false;
  bool dump = false;
  std::string sanitizer;
};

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
