// From a failing case to a finding that is saved, small, reproducible and explained.
#pragma once

#include <filesystem>
#include <functional>

#include "properties/results.hpp"
#include "properties/supervisor.hpp"

namespace warpcheck {

struct Investigation {
  Supervisor& supervisor;
  const LoadedSubject& subject;
  const Domain& domain;  // Shrinking stays inside it.
  unsigned properties;
  double shrink_seconds;
  std::filesystem::path folder;  // Of the finding's file.
  const Observer& observer;
  const Expectations& accepted;  // A new fault must not shrink into one of these.
  // Up to that many of the cases that ran just before, the earliest first. It may be empty.
  std::function<std::vector<Case>(std::int64_t)> earlier_cases;

  // The finding comes with its case and outcome.
  void pursue(Finding& finding) const;

  // An attempt that runs another case as the finding's must be run.
  Attempt attempt_like(const Finding& finding, const Case& c) const;
  // Whether that fails the same property.
  bool fails_alike(const Finding& finding, const Case& c) const;
};

// Varies the finding's case to fill in `needs` and `at_model_size`, for about that long at most.
void explain(const Investigation& investigation, Finding& finding, double seconds);

}  // namespace warpcheck
