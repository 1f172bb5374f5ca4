// The determinism property. The second launch has other poison in its outputs and gaps, and on the
// host another order of warps, so a result that depends on either of those shows too.
#include <algorithm>

#include "properties/properties.hpp"

namespace warpcheck {
namespace {

Ending run_again(Trial& trial, std::uint8_t poison) {
  trial.prepare_again(poison);
  trial.target.stream(~trial.staged.c.seed);
  trial.target.synchronize();
  if (Ending ending = trial.launch_and_wait()) return ending;
  trial.staged.inspect(true);
  trial.latest.records = trial.staged.read_records();
  return check_memory(trial);
}

Ending fail_for(Trial& trial, std::size_t output) {
  return trial.unless_known({Property::determinism, trial.layouts()[output].name(),
                             ChangedOutput{trial.latest_poison != trial.poison}});
}

// An element that is never written passes the first launch if its poison happens to be right, as
// NaN may be. That is a fault of accuracy, under whose name the other cases will show it.
Ending check_unwritten_elements(Trial& trial) {
  const auto passed_at_first = [&](std::size_t output) {
    return !trial.known_wrong.contains(output);
  };
  const std::vector<std::size_t> changed = trial.changed_outputs();
  if (!trial.checks(Property::accuracy) || std::ranges::none_of(changed, passed_at_first))
    return std::nullopt;
  trial.staged.judge(trial.contract);
  trial.latest.records = trial.staged.read_records();
  const auto is_only_unwritten = [&](std::size_t output) {
    const Counter* counts = trial.latest.records[output].tally.counts;
    return counts[Tally::wrong] > 0 && counts[Tally::unwritten] == counts[Tally::wrong];
  };
  return std::ranges::all_of(changed, is_only_unwritten) ? check_accuracy(trial) : std::nullopt;
}

}  // namespace

Ending check_determinism(Trial& trial) {
  if (!trial.compares_runs()) return std::nullopt;
  if (Ending ending = run_again(trial, trial.other_poison)) return ending;
  if (Ending ending = check_unwritten_elements(trial)) return ending;
  bool wrong_output_changed = false;
  for (const std::size_t output : trial.changed_outputs()) {
    if (trial.known_wrong.contains(output)) {
      wrong_output_changed = true;
    } else if (Ending ending = fail_for(trial, output)) {
      return ending;
    }
  }
  if (!wrong_output_changed) return std::nullopt;
  // Its known fault may be that it holds poison, and then it does repeat over the same poison.
  if (Ending ending = run_again(trial, trial.poison)) return ending;
  for (const std::size_t output : trial.changed_outputs()) {
    if (Ending ending = fail_for(trial, output)) return ending;
  }
  return std::nullopt;
}

}  // namespace warpcheck
