// Runs a case through the four properties, in this process.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cases/toolchain.hpp"
#include "properties/outcome.hpp"
#include "properties/stage.hpp"

namespace warpcheck {

inline constexpr int cases_per_stream_check = 16;

struct RunOptions {
  unsigned properties = all_properties;
  bool always_stream = false;  // Otherwise the seed decides.
  bool details = false;
  // Launches once on unwritten outputs and judges nothing, for a sanitizer to watch.
  bool launch_only = false;
  bool for_memcheck = false;     // That sanitizer is told where each tensor ends.
  bool covers = false;           // If the case passes, the worker reports what it reached.
  bool guides = false;           // On `cuda`, the worker reads the device code's comparisons.
  bool waits_for_twins = false;  // Otherwise `guides` goes without those that are being compiled.
  std::string dump;              // A safetensors file to write.
  std::optional<Contract> contract;  // Judges by this, and not by the subject's own.
  // Failures that the run goes on past, so that they hide no other.
  std::vector<FailureKind> known;

  // What the outcome's snapshot holds. Each includes those before it. Short of `outputs` nothing is
  // launched, so the case may lie outside the domain.
  enum Keeps { nothing, inputs, bounds, outputs };
  Keeps keeps = nothing;
  // For a run that launches nothing: numbers for attributes, which the signature need not list.
  NameMap<double> attributes;
};

class Runner {
 public:
  Runner(Target& target, std::size_t memory_limit) : stage_(target), memory_limit_(memory_limit) {}

  // After an outcome that ends the worker, the target is unusable.
  Outcome run(const LoadedSubject& subject, const Case& c, const RunOptions& options = {});

  // Told the staged case while the subject's code may be running, and null while it is not.
  std::function<void(const StagedCase*)> on_subject = [](const StagedCase*) {};
  // For other work, while the device fills a case's inputs. It is called once at most.
  std::function<void()> meanwhile = [] {};
  // Told true before a case's first launch, and false once that has ended.
  std::function<void(bool)> on_first_launch = [](bool) {};
  // Told of a case that has not failed, while its tensors are still in place. The function launches
  // it once more and judges nothing. It returns false, or throws DeviceError, if the launch fails.
  std::function<void(const Outcome&, const std::function<bool()>& launch_again)> on_no_failure;
  // Shown the bounds, on the device, by which the outputs of a case's first launch are judged.
  std::function<void(const StagedCase&, std::size_t output, const WarpcheckWindow&,
                     const WarpcheckBound*)>
      on_bounds;
  std::set<std::string> notes;

  // Whether the harness's own kernels give a case the same inputs on the target as on the CPU.
  bool fills_correctly(const LoadedSubject& subject, const Case& c);

 private:
  friend class Trial;

  Outcome snapshot_without_launch(const LoadedSubject& subject, Case c, const RunOptions& options);
  bool fails_in_reference_too(const LoadedSubject& subject, const Case& c, const Contract& contract,
                              const Failure& failure);

  Stage stage_;
  std::size_t memory_limit_;
  std::set<const LoadedSubject*> set_up_;
  std::map<const LoadedSubject*, Toolchain> toolchains_;
};

}  // namespace warpcheck
