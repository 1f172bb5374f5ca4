#include "properties/trial.hpp"

#include <algorithm>

#include "properties/dump.hpp"
#include "properties/judge/mismatch.hpp"
#include "properties/snapshot.hpp"
#include "support/text.hpp"

namespace warpcheck {

Trial::Trial(Runner& its_runner, const LoadedSubject& subject, const Case& c,
             const RunOptions& its_options)
    : runner(its_runner),
      target(runner.stage_.target),
      options(its_options),
      staged(runner.stage_, subject, c),
      contract(options.contract ? *options.contract : subject.contract(staged.binding.call)),
      poison(poisons[scramble(c.seed) >> 4 & 1]),
      other_poison(poisons[~scramble(c.seed) >> 4 & 1]),
      abi_(*subject.abi) {}

Ending Trial::start() {
  if (Ending ending = set_up()) return ending;
  return first_launch();
}

Outcome Trial::finish(Outcome outcome) {
  leave_subject();
  if (first_known_ && !outcome.failed()) outcome = failed_with(*first_known_);
  outcome.checksum = checksum_;
  outcome.snapshot = std::move(snapshot_);
  runner.notes.merge(staged.binding.notes);
  if (!outcome.failed()) return outcome;
  outcome.failure.passed_over = passed_over_;
  outcome.failure.recorded = staged.binding.said;
  outcome.failure.recorded.erase("reason");
  add_details(outcome.failure);
  return outcome;
}

Ending Trial::set_up() {
  WarpcheckCall& call = staged.binding.call;
  enter_subject();
  if (abi_.set_up != nullptr && !runner.set_up_.contains(&staged.subject)) {
    if (Ending ending = ending_of(abi_.set_up(abi_.self, &call))) return ending;
    runner.set_up_.insert(&staged.subject);
  }
  if (abi_.workspace != nullptr) {
    std::uint64_t bytes = 0;
    if (Ending ending = ending_of(abi_.workspace(abi_.self, &call, &bytes))) return ending;
    call.workspace_bytes = std::min<std::uint64_t>(bytes, most_elements * 4);
  }
  leave_subject();
  if (staged.bytes_needed() > runner.memory_limit_) {
    return without_result(Verdict::not_run, text("it needs {:.3g} GiB, more than --memory allows",
                                                 staged.bytes_needed() * 0x1p-30));
  }
  staged.place(options.for_memcheck);
  return std::nullopt;
}

Ending Trial::first_launch() {
  staged.prepare(latest_poison = poison, !options.launch_only);
  std::exchange(runner.meanwhile, [] {})();
  filled = staged.read_records();
  checksum_ = input_checksum(staged, filled);
  std::vector<StoredTensor> dump;
  // The inputs are written first, since the launch may end the process.
  if (!options.dump.empty()) write_safetensors(options.dump, dump = dump_inputs(staged));
  if (options.keeps == RunOptions::outputs) keep_inputs(staged, snapshot_);
  if (options.for_memcheck) staged.seal_for_memcheck();
  // A sanitizer knows CUDA's own allocations, so a subject's tensors are left to those.
  if (!options.launch_only) staged.binding.call.heap = &staged.stage.heap.abi;
  runner.on_first_launch(true);
  Ending ending = launch_and_wait();
  runner.on_first_launch(false);
  // Watching launches changes their timing, so it is kept for those that have failed.
  if (ending && ending->failed() && options.details && target.starts_to_watch_launches())
    launch_and_wait();
  if (ending) return ending;
  follow_toolchain();
  point_out_zeroed_gradients();
  if (options.keeps == RunOptions::outputs) {
    keep_outputs(staged, snapshot_);
    keep_bounds(staged, contract, snapshot_);
  }
  if (!options.dump.empty()) {
    dump_outputs(staged, contract, dump);
    write_safetensors(options.dump, dump);
  }
  return std::nullopt;
}

// Only a launch shows which compiler's kernels a Python subject runs.
void Trial::follow_toolchain() {
  Toolchain& toolchain =
      runner.toolchains_.try_emplace(&staged.subject, staged.subject.build).first->second;
  const NameMap<std::string>& said = staged.binding.said;
  if (said.contains("toolchain")) toolchain.add(said.at("toolchain"));
  for (const std::string& remark : toolchain.remarks(contract)) runner.notes.insert(remark);
  contract = toolchain.loosen(contract);
}

void Trial::point_out_zeroed_gradients() {
  const Signature& signature = staged.subject.operation->signature;
  for (const TensorSpec& spec : signature.tensors) {
    if (spec.role != Role::in_out || !spec.when.mentions("accumulate") ||
        !staged.binding.zeroed.contains(spec.name)) {
      continue;
    }
    runner.notes.insert(
        text("the glue zeroes {}, so a kernel that overwrites it passes. If it must "
             "add to the old value, declare only(\"accumulate\", \"true\") instead",
             spec.name));
  }
}

void Trial::begin_launch(std::uint8_t with_poison, bool is_captured) {
  // Of the tensors that a subject allocates, three cases in four guard the end.
  const Guard guard = (scramble(staged.c.seed) >> 5 & 3) == 3 ? Guard::front : Guard::back;
  staged.stage.heap.begin({with_poison, guard, is_captured});
  heap_damage.reset();
}

Ending Trial::launch_and_wait() {
  begin_launch(latest_poison);
  enter_subject();
  const WarpcheckStatus status = launch();
  target.synchronize();
  leave_subject();
  heap_damage = staged.stage.heap.find_damage();
  return ending_of(status);
}

Ending Trial::ending_of(WarpcheckStatus status) {
  if (status == WARPCHECK_OK) return std::nullopt;
  const std::string& reason = staged.binding.said["reason"];
  if (status == WARPCHECK_DECLINED) return without_result(Verdict::unsupported, reason);
  Outcome outcome = failed_with(Property::launch, Quotation{reason});
  outcome.ran_out_of_memory = reason.find("out of memory") != std::string::npos ||
                              reason.find("bad_alloc") != std::string::npos;
  return outcome;
}

void Trial::prepare_again(std::uint8_t with_poison) {
  latest_poison = with_poison;
  changes_inputs ? staged.prepare(with_poison) : staged.prepare_again(with_poison);
}

bool Trial::is_known(const Failure& failure) const {
  return std::ranges::any_of(
      options.known, [&](const FailureKind& known) { return known.covers(failure.kind()); });
}

Ending Trial::unless_known(Failure failure) {
  if (!is_known(failure)) return failed_with(std::move(failure));
  if (std::ranges::count(passed_over_, failure.kind()) == 0) passed_over_.push_back(failure.kind());
  if (first_known_) return std::nullopt;
  add_details(failure);  // Now, since the next launch overwrites the output.
  first_known_ = std::move(failure);
  return std::nullopt;
}

void Trial::add_details(Failure& failure) {
  if (!options.details || !failure.has_wrong_values()) return;
  auto* wrong = std::get_if<OutsideBounds>(&failure.evidence);
  if (wrong != nullptr && wrong->worst) return;
  for (const Accuracy& accuracy : latest.accuracy) {
    if (layouts()[accuracy.output].name() != failure.tensor) continue;
    const std::string cause =
        staged.explain_bound(accuracy.reading, accuracy.output, accuracy.worst_position());
    if (!cause.empty()) failure.recorded["bound"] = cause;
    if (wrong == nullptr) continue;
    wrong->worst = worst_element(staged, accuracy);
    if (failure.property == Property::accuracy && target.executor().on_gpu)
      wrong->confirmation = confirm_on_cpu(staged, accuracy, checksum_);
  }
}

std::vector<std::size_t> Trial::outputs() const {
  std::vector<std::size_t> written;
  for (std::size_t i = 0; i < layouts().size(); ++i) {
    if (layouts()[i].spec->is_written()) written.push_back(i);
  }
  return written;
}

std::vector<std::size_t> Trial::changed_outputs() const {
  std::vector<std::size_t> changed = outputs();
  std::erase_if(changed, [&](std::size_t i) {
    return latest.records[i].inspected.checksum == first.records[i].inspected.checksum;
  });
  return changed;
}

void Trial::enter_subject() {
  in_subject_ = true;
  runner.on_subject(&staged);
}

void Trial::leave_subject() {
  in_subject_ = false;
  runner.on_subject(nullptr);
}

}  // namespace warpcheck
