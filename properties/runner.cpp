#include "properties/runner.hpp"

#include <algorithm>
#include <optional>

#include "core/contract.hpp"
#include "core/text.hpp"
#include "properties/dump.hpp"
#include "properties/mismatch.hpp"
#include "targets/recipes.hpp"

namespace warpcheck {
namespace {

Outcome without_result(Verdict verdict, std::string reason) {
  return {.verdict = verdict, .message = std::move(reason)};
}

Contract contract_for(const StagedCase& staged, const RunOptions& options) {
  if (options.contract) return *options.contract;
  const Contract own = staged.subject.contract(staged.binding.call);
  return loosened(own, options.loosening).value_or(own);
}

std::string describe_damage(const Layout& layout, const Inspection& inspection) {
  const std::int64_t offset = inspection.damage_offset();
  const int size = size_of(layout.dtype);
  const std::string where = offset < 0 ? text("{} bytes before its start", -offset * size)
                            : offset >= layout.span()
                                ? text("{} bytes past its end", (offset - layout.span()) * size)
                                : text("between its elements, at offset {}", offset);
  return text("{} bytes were written outside {}, the first {}", inspection.damaged * size,
              layout.name(), where);
}

}  // namespace

// One case on its way through the properties. Each step gives an outcome if the case ends there.
class Runner::Trial {
 public:
  Trial(Runner& runner, const LoadedSubject& subject, const Case& c, const RunOptions& options)
      : runner_(runner),
        target_(runner.stage_.target),
        abi_(*subject.abi),
        options_(options),
        staged_(runner.stage_, subject, c),
        contract_(contract_for(staged_, options)),
        poison_(poisons[scramble(c.seed) >> 4 & 1]),
        other_poison_(poisons[~scramble(c.seed) >> 4 & 1]) {}

  Outcome run() {
    Outcome outcome;
    try {
      outcome = run_properties();
    } catch (const OutOfMemory&) {
      outcome = without_result(Verdict::not_run, "the device is out of memory");
      outcome.ran_out_of_memory = true;
    } catch (const DeviceError& error) {
      if (!in_subject_ && !may_have_stray_work_)
        throw UsageError(text("the harness failed on the GPU: {}", error.what()));
      outcome =
          failure(is_memory_fault(error.code) ? Property::memory : Property::crash, error.what());
      outcome.ends_worker = true;
    }
    leave_subject();
    outcome.checksum = checksum_;
    outcome.recorded = staged_.binding.said;
    outcome.recorded.erase("reason");
    if (auto note = outcome.recorded.extract("note")) runner_.notes.insert(note.mapped());
    if (options_.details && !outcome.pattern.empty()) add_details(staged_, contract_, outcome);
    return outcome;
  }

 private:
  using Ending = std::optional<Outcome>;

  Outcome run_properties() {
    if (Ending ending = set_up()) return *ending;
    if (Ending ending = first_launch()) return *ending;
    if (options_.launch_only) return {};
    if (Ending ending = examine()) return *ending;
    first_ = records_;
    if (Ending ending = check_determinism()) return *ending;
    if (Ending ending = check_stream()) return *ending;

    Outcome outcome{.is_empty = true};
    for (std::size_t i = 0; i < layouts().size(); ++i) {
      if (layouts()[i].spec->is_written() && first_[i].tally.is_undecided()) {
        outcome = without_result(Verdict::undecided,
                                 "the bounds of " + layouts()[i].name() + " are too wide");
        break;
      }
    }
    for (std::size_t i = 0; i < layouts().size(); ++i) {
      if (!layouts()[i].spec->is_written()) continue;
      outcome.ulps[layouts()[i].name()] = static_cast<std::int64_t>(first_[i].tally.admitted_ulps);
      outcome.error_over_bound =
          std::max(outcome.error_over_bound, reinterpret_bits<double>(first_[i].tally.used_share));
    }
    const auto main_output =
        std::find_if(layouts().begin(), layouts().end(),
                     [](const Layout& layout) { return layout.spec->is_written(); });
    outcome.is_empty = main_output == layouts().end() || main_output->elements() == 0;
    return outcome;
  }

  Ending set_up() {
    WarpcheckCall& call = staged_.binding.call;
    enter_subject();
    if (abi_.set_up != nullptr && !runner_.set_up_.contains(&staged_.subject)) {
      if (Ending ending = ending_of(abi_.set_up(abi_.self, &call))) return ending;
      runner_.set_up_.insert(&staged_.subject);
    }
    if (abi_.workspace != nullptr) {
      std::uint64_t bytes = 0;
      if (Ending ending = ending_of(abi_.workspace(abi_.self, &call, &bytes))) return ending;
      call.workspace_bytes = std::min<std::uint64_t>(bytes, most_elements * 4);
    }
    leave_subject();
    if (staged_.bytes_needed() > runner_.memory_limit_) {
      return without_result(Verdict::not_run, text("it needs {:.3g} GiB, more than --memory allows",
                                                   staged_.bytes_needed() * 0x1p-30));
    }
    staged_.place();
    return std::nullopt;
  }

  Ending first_launch() {
    staged_.prepare(poison_, !options_.launch_only);
    filled_ = staged_.read_records();
    checksum_ = input_checksum(staged_, filled_);
    std::vector<StoredTensor> dump;
    // The inputs are written first, since the launch may end the process.
    if (!options_.dump.empty()) write_safetensors(options_.dump, dump = dump_inputs(staged_));
    runner_.on_first_launch(true);
    Ending ending = launch_and_wait();
    runner_.on_first_launch(false);
    if (ending) return ending;
    if (!options_.dump.empty()) {
      dump_outputs(staged_, contract_, dump);
      write_safetensors(options_.dump, dump);
    }

    return std::nullopt;
  }

  Ending check_determinism() {
    if (!compares_runs()) return {};
    staged_.prepare_again(other_poison_);
    target_.stream(~staged_.c.seed);
    target_.synchronize();
    if (Ending ending = launch_and_wait()) return ending;
    staged_.inspect(true);
    records_ = staged_.read_records();
    if (Ending ending = memory_failure()) return ending;
    const Layout* changed = changed_tensor();
    if (changed == nullptr) return std::nullopt;
    Outcome outcome = failure(Property::determinism,
                              text("a second run, over other poison, changed {}", changed->name()));
    outcome.tensor = changed->name();
    return outcome;
  }

  Ending check_stream() {
    const bool is_chosen = options_.always_stream ||
                           scramble(staged_.c.seed) % cases_per_stream_check == 0 ||
                           options_.properties == bit_of(Property::stream);
    if (!checks(Property::stream) || !is_chosen) return {};
    target_.stream(staged_.c.seed);
    may_have_stray_work_ = true;
    WarpcheckStatus status = WARPCHECK_OK;
    const auto launch = [&] { status = abi_.launch(abi_.self, &staged_.binding.call); };
    if (promises(WARPCHECK_PROMISE_STREAM_ORDER)) {
      staged_.poison_everything(other_poison_);
      target_.synchronize();
      enter_subject();
      target_.run_behind([&] { staged_.prepare(poison_); }, launch);
      Ending ending = ending_of(status);
      if (!ending) ending = examine_in_stream();
      if (ending) return as_stream_failure(*ending, "behind a delayed producer");
    }
    if (promises(WARPCHECK_PROMISE_GRAPH_CAPTURE)) {
      enter_subject();
      const std::optional<std::string> error = target_.capture(launch);
      Ending ending = ending_of(status);
      if (!ending && error) ending = failure(Property::stream, *error);
      if (ending) return as_stream_failure(*ending, "under graph capture");
      target_.synchronize();
      for (const std::uint8_t poison : {poison_, other_poison_}) {
        staged_.prepare_again(poison);
        enter_subject();
        target_.replay_capture();
        if ((ending = examine_in_stream()))
          return as_stream_failure(*ending, "in a replayed graph");
      }
    }
    return std::nullopt;
  }

  // The consumer waits for the stream alone, so it runs ahead of work that went elsewhere.
  Ending examine_in_stream() {
    staged_.read_records();
    leave_subject();
    Ending ending = examine_again();
    enter_subject();
    target_.synchronize();
    leave_subject();
    return ending;
  }

  static Outcome as_stream_failure(Outcome outcome, const char* situation) {
    outcome.verdict = Verdict::failed;
    outcome.property = Property::stream;
    outcome.message = text("{}: {}", situation,
                           outcome.message.empty() ? "the result is wrong" : outcome.message);
    return outcome;
  }

  Ending launch_and_wait() {
    enter_subject();
    const WarpcheckStatus status = abi_.launch(abi_.self, &staged_.binding.call);
    target_.synchronize();
    leave_subject();
    return ending_of(status);
  }

  Ending ending_of(WarpcheckStatus status) {
    if (status == WARPCHECK_OK) return std::nullopt;
    const std::string& reason = staged_.binding.said["reason"];
    if (status == WARPCHECK_DECLINED) return without_result(Verdict::unsupported, reason);
    Outcome outcome = failure(Property::launch, reason);
    outcome.ran_out_of_memory = reason.find("out of memory") != std::string::npos ||
                                reason.find("bad_alloc") != std::string::npos;
    return outcome;
  }

  // The memory and accuracy properties of the first launch.
  Ending examine() {
    staged_.inspect(compares_runs());
    StagedCase::Receiver also;
    if (runner_.on_bounds) also = std::bind_front(runner_.on_bounds, std::cref(staged_));
    if (checks(Property::accuracy)) staged_.judge(contract_, also);
    records_ = staged_.read_records();
    if (Ending ending = memory_failure()) return ending;
    return checks(Property::accuracy) ? accuracy_failure() : std::nullopt;
  }

  // The same of a later launch, which needs no oracle if it has repeated bits that passed.
  Ending examine_again() {
    const bool may_repeat = compares_runs() && checks(Property::accuracy);
    staged_.inspect(may_repeat);
    if (may_repeat) {
      records_ = staged_.read_records();
      if (changed_tensor() == nullptr) return memory_failure();
    }
    staged_.judge(contract_);
    records_ = staged_.read_records();
    if (Ending ending = memory_failure()) return ending;
    return accuracy_failure();
  }

  // Since the first launch.
  const Layout* changed_tensor() const {
    for (std::size_t i = 0; i < layouts().size(); ++i) {
      if (records_[i].inspected.checksum != first_[i].inspected.checksum) return &layouts()[i];
    }
    return nullptr;
  }

  Ending accuracy_failure() {
    for (std::size_t i = 0; i < layouts().size(); ++i) {
      const Tally& tally = records_[i].tally;
      if (layouts()[i].spec->is_written() &&
          tally.counts[Tally::judged] != static_cast<Counter>(layouts()[i].elements())) {
        throw UsageError(text("the oracle of {} stated {} of the {} elements of {}",
                              staged_.c.operation, tally.counts[Tally::judged],
                              layouts()[i].elements(), layouts()[i].name()));
      }
      if (tally.counts[Tally::wrong] != 0) return describe_mismatch(staged_, i, tally);
    }
    return std::nullopt;
  }

  Ending memory_failure() const {
    for (std::size_t i = 0; i < records_.size(); ++i) {
      const Layout& layout = staged_.placed()[i].layout;
      const Inspection& inspected = records_[i].inspected;
      Outcome outcome = failure(Property::memory, "");
      outcome.tensor = layout.name();
      if (!layout.spec->is_written() && inspected.checksum != filled_[i].filled.checksum) {
        outcome.message = "the input " + layout.name() + " was changed";
        // The oracle has read the changed input, so its verdict means nothing.
        return checks(Property::memory) ? outcome
                                        : without_result(Verdict::undecided, outcome.message);
      }
      if (checks(Property::memory) && inspected.damaged != 0) {
        outcome.message = describe_damage(layout, inspected);
        return outcome;
      }
    }
    return std::nullopt;
  }

  void enter_subject() {
    in_subject_ = true;
    runner_.on_subject(&staged_);
  }
  void leave_subject() {
    in_subject_ = false;
    runner_.on_subject(nullptr);
  }

  bool checks(Property property) const { return (options_.properties & bit_of(property)) != 0; }
  bool compares_runs() const {
    return checks(Property::determinism) && promises(WARPCHECK_PROMISE_DETERMINISM);
  }
  bool promises(std::uint32_t promise) const { return staged_.subject.promises(promise); }
  const std::vector<Layout>& layouts() const { return staged_.binding.layouts(); }

  Runner& runner_;
  Target& target_;
  const WarpcheckSubject& abi_;
  const RunOptions& options_;
  StagedCase staged_;
  Contract contract_;
  std::uint8_t poison_, other_poison_;
  std::vector<Record> filled_, first_, records_;
  std::string checksum_;
  bool in_subject_ = false;
  bool may_have_stray_work_ = false;  // In another stream, where it can fault at any time.
};

bool Runner::fills_correctly(const LoadedSubject& subject, const Case& c) {
  const auto checksum_on = [&](Stage& stage) {
    StagedCase staged(stage, subject, c);
    staged.place();
    staged.prepare(poisons[0]);
    return input_checksum(staged, staged.read_records());
  };
  const std::unique_ptr<Target> cpu = make_host_target();
  Stage on_cpu(*cpu);
  return checksum_on(stage_) == checksum_on(on_cpu);
}

Outcome Runner::run(const LoadedSubject& subject, const Case& c, const RunOptions& options) {
  if (auto reason = subject.why_unsupported(c, stage_.target.device())) {
    return without_result(Verdict::unsupported, *reason);
  }
  return Trial(*this, subject, c, options).run();
}

}  // namespace warpcheck
