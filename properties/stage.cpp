#include "properties/stage.hpp"

#include <algorithm>
#include <utility>

#include "cases/listed_values.hpp"
#include "cases/structure.hpp"
#include "core/elements.hpp"
#include "oracles/array/engine/engine.hpp"
#include "support/safetensors.hpp"
#include "support/text.hpp"

namespace warpcheck {
namespace {

// The harness's side of one call of an oracle.
struct OracleHost {
  StagedCase& staged;
  const StagedCase::MarkedReceiver& receiver;
  std::exception_ptr error;

  static OracleHost& of(void* self) { return *static_cast<OracleHost*>(self); }

  // The plug-in's own handler turns an exception into a status, which loses its type.
  template <typename Body>
  auto remembering(const Body& body) {
    try {
      return body();
    } catch (...) {
      error = std::current_exception();
      throw;
    }
  }

  static void* allocate(void* self, std::uint64_t bytes) {
    return of(self).remembering([&] { return of(self).staged.stage.scratch.allocate(bytes); });
  }

  static void release(void* self, void* allocation) {
    of(self).staged.stage.scratch.release(allocation);
  }

  static void emit(void* self, const char* output, const WarpcheckWindow* window,
                   const WarpcheckBound* bounds, const std::uint32_t* marks, std::int64_t words) {
    emit_with_zeros(self, output, window, bounds, marks, words, nullptr);
  }

  static void emit_with_zeros(void* self, const char* output, const WarpcheckWindow* window,
                              const WarpcheckBound* bounds, const std::uint32_t* marks,
                              std::int64_t words, const std::uint8_t* zeros) {
    of(self).remembering([&] {
      const std::vector<Layout>& layouts = of(self).staged.binding.layouts();
      const auto found = std::find_if(layouts.begin(), layouts.end(), [&](const Layout& layout) {
        return layout.name() == output && layout.spec->is_written();
      });
      if (found == layouts.end()) {
        throw UsageError(text("the oracle states '{}', which is no output", printable(output)));
      }
      of(self).receiver(found - layouts.begin(), *window, bounds, {marks, words, zeros});
    });
  }
};

StagedCase::MarkedReceiver without_marks(const StagedCase::Receiver& receiver) {
  return [&receiver](std::size_t i, const WarpcheckWindow& window, const WarpcheckBound* bounds,
                     Marks) { receiver(i, window, bounds); };
}

// Whether its values come from the CPU, and are not drawn on the device.
bool has_source(const Layout& layout) {
  return layout.spec->is_structured() || !layout.tensor->file.empty() ||
         !layout.tensor->listed.empty();
}

std::string source_of(const Layout& layout, const Case& c) {
  if (layout.spec->is_structured())
    return to_bytes(whole_numbers_of(*layout.spec, c), layout.dtype);
  return layout.tensor->file.empty() ? to_bytes(layout.tensor->listed, layout.dtype)
                                     : read_safetensor(layout.tensor->file, layout.in_a_file());
}

}  // namespace

Record* BlankRecords::take(std::size_t count) {
  if (next_ == nullptr || left_ < count) {
    const std::size_t many = std::max<std::size_t>(count, 512);
    next_ = reinterpret_cast<Record*>(memory_.hold(many * sizeof(Record)));
    target_.zero(next_, many * sizeof(Record));
    left_ = many;
  }
  left_ -= count;
  return std::exchange(next_, next_ + count);
}

StagedCase::StagedCase(Stage& on, const LoadedSubject& tested, const Case& staged)
    : stage(on),
      subject(tested),
      c(staged),
      binding(c, subject.domain.layouts(c), stage.target.device()),
      before_launch_(c, binding.layouts(), stage.target.device()) {}

std::size_t StagedCase::bytes_needed() const {
  std::size_t bytes = binding.call.workspace_bytes;
  for (const Layout& layout : binding.layouts()) {
    const int copies = layout.spec->role == Role::in_out ? 2 : 1;
    // In small pages, so that a tiny case fits any limit.
    bytes += copies * Arena::bytes_for(layout, 4096);
    if (has_source(layout)) bytes += layout.elements() * size_of(layout.dtype);
  }
  if (const auto& dry_run = subject.operation->signature.dry_run)
    bytes += static_cast<std::size_t>(std::min(dry_run(c).bytes, 0x1p60));
  for (const Alias* alias : subject.domain.aliases_in(c)) {
    const Layout& layout = binding.layouts()[index_of(alias->input)];
    bytes += layout.elements() * size_of(layout.dtype);
  }
  return bytes;
}

std::size_t StagedCase::index_of(const std::string& tensor) const {
  std::size_t index = 0;
  while (binding.layouts().at(index).name() != tensor) ++index;
  return index;
}

Placed StagedCase::place(const Layout& layout, bool for_memcheck) {
  if (Arena::is_sparse(layout, stage.target.page_bytes()))
    return stage.sparse_arenas.emplace_back(stage.target).place(layout);
  if (for_memcheck) return sanitized_.emplace_back(layout).placed();
  if (arenas_used_ == stage.arenas.size()) stage.arenas.emplace_back(stage.target);
  return stage.arenas[arenas_used_++].place(layout);
}

void StagedCase::seal_for_memcheck() const {
  for (const SanitizedTensor& tensor : sanitized_) tensor.seal();
}

void StagedCase::place(bool for_memcheck) {
  stage.scratch.reset();
  stage.sparse_arenas.clear();
  for (Arena& arena : stage.arenas) arena.trim();
  const std::vector<Layout>& layouts = binding.layouts();
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    const Layout& layout = layouts[i];
    placed_.push_back(place(layout, for_memcheck));
    old_values_.push_back(layout.spec->role == Role::in_out ? place(layout, false) : placed_[i]);
    binding.tensor(i).data = placed_[i].data;
    before_launch_.tensor(i).data = old_values_[i].data;
    void* source = nullptr;
    if (has_source(layout)) {
      const std::string bytes = source_of(layout, c);
      source = stage.scratch.allocate(bytes.size());
      stage.target.copy(source, bytes.data(), bytes.size());
    }
    sources_.push_back(source);
  }
  for (const Alias* alias : subject.domain.aliases_in(c)) {
    const std::size_t output = index_of(alias->output);
    const std::size_t input = index_of(alias->input);
    const std::size_t bytes = layouts[input].elements() * size_of(layouts[input].dtype);
    shared_.push_back({output, input, stage.scratch.allocate(bytes)});
    binding.tensor(input).data = placed_[output].data;
  }
  if (const auto bytes = static_cast<std::int64_t>(binding.call.workspace_bytes)) {
    const Dtype unit = bytes % 4 == 0 ? Dtype::f32 : Dtype::e4m3;
    const std::int64_t length = bytes / size_of(unit);
    placed_.push_back(place({.spec = &workspace_spec_,
                             .tensor = &workspace_case_,
                             .dtype = unit,
                             .run_length = length,
                             .pitch = length},
                            for_memcheck));
    binding.call.workspace = placed_.back().data;
  }
  binding.call.stream = stage.target.stream(c.seed);
  before_launch_.call.stream = stage.target.executor().stream;
}

void StagedCase::prepare(std::uint8_t poison, bool poison_outputs) {
  const Executor executor = stage.target.executor();
  poison_ = poison;
  // The spare one takes the checksums of old values, which nobody reads.
  records_ = stage.records.take(placed_.size() + 1);
  std::vector<TensorTask> tasks;
  std::vector<TensorTask> derived;   // Their checksums are taken once `derive` has run.
  std::vector<TensorTask> restored;  // `derive` writes them too, but a file has the last word.
  Inspection* const unread = &records_[placed_.size()].filled;
  for (std::size_t i = 0; i < placed_.size(); ++i) {
    const Role role = placed_[i].layout.spec->role;
    const bool is_amended = placed_[i].layout.spec->is_amended;
    if (role == Role::output) {
      if (poison_outputs) tasks.push_back({&placed_[i]});
    } else if (role == Role::derived && sources_[i] == nullptr) {
      tasks.push_back({&placed_[i]});
      derived.push_back({&placed_[i], &records_[i].filled});
    } else if (is_amended && sources_[i] == nullptr) {
      tasks.push_back({&placed_[i], unread});
      derived.push_back({&placed_[i], &records_[i].filled});
    } else {
      tasks.push_back({&placed_[i], &records_[i].filled, sources_[i]});
      if (role == Role::derived || is_amended)
        restored.push_back({&placed_[i], unread, sources_[i]});
    }
    if (role == Role::in_out) tasks.push_back({&old_values_[i], unread, sources_[i]});
  }
  fill(executor, tasks, c.seed, poison_);
  if (!derived.empty()) {
    call_operation(subject.operation->abi->derive, {}, {}, {});
    fill(executor, restored, c.seed, poison_);
    warpcheck::inspect(executor, derived, poison_);
  }
  copy_into_aliases();
}

void StagedCase::copy_into_aliases() {
  for (const auto& [output, source, dense] : shared_) {
    gather(stage.target.executor(), input(source), dense);
    const TensorTask task{&placed_[output], &records_[placed_.size()].filled, dense};
    fill(stage.target.executor(), {&task, 1}, c.seed, poison_);
  }
}

void StagedCase::prepare_again(std::uint8_t poison) {
  poison_ = poison;
  records_ = stage.records.take(placed_.size() + 1);
  std::vector<TensorTask> tasks;
  for (std::size_t i = 0; i < placed_.size(); ++i) {
    const Role role = placed_[i].layout.spec->role;
    tasks.push_back(role == Role::in_out
                        ? TensorTask{&placed_[i], &records_[i].filled, sources_[i]}
                        : TensorTask{.tensor = &placed_[i], .canaries_only = role != Role::output});
  }
  fill(stage.target.executor(), tasks, c.seed, poison_);
  copy_into_aliases();
}

void StagedCase::poison_everything(std::uint8_t poison) {
  std::vector<TensorTask> tasks(placed_.size());
  for (std::size_t i = 0; i < placed_.size(); ++i) tasks[i].tensor = &placed_[i];
  fill(stage.target.executor(), tasks, c.seed, poison);
}

void StagedCase::inspect(bool sums_outputs) {
  std::vector<TensorTask> tasks(placed_.size());
  for (std::size_t i = 0; i < placed_.size(); ++i) {
    const TensorSpec* spec = placed_[i].layout.spec;
    tasks[i] = {.tensor = &placed_[i],
                .inspection = &records_[i].inspected,
                .canaries_only = spec == &workspace_spec_ || (spec->is_written() && !sums_outputs)};
  }
  warpcheck::inspect(stage.target.executor(), tasks, poison_);
}

void StagedCase::copy_outputs_from(const StagedCase& launched) {
  for (std::size_t i = 0; i < binding.layouts().size(); ++i) {
    const Layout& layout = binding.layouts()[i];
    if (layout.spec->role != Role::output) continue;
    std::string bytes(layout.elements() * size_of(layout.dtype), '\0');
    void* there = launched.stage.scratch.allocate(bytes.size());
    gather(launched.stage.target.executor(), launched.binding.tensor(i), there);
    launched.stage.target.copy(bytes.data(), there, bytes.size());
    launched.stage.scratch.release(there);
    void* here = stage.scratch.allocate(bytes.size());
    stage.target.copy(here, bytes.data(), bytes.size());
    const TensorTask task{&placed_[i], &records_[i].inspected, here};
    fill(stage.target.executor(), {&task, 1}, c.seed, poison_);
    stage.scratch.release(here);
  }
}

void StagedCase::judge(const Reading& reading, const Receiver& also) {
  const auto receive = [&](std::size_t i, const WarpcheckWindow& window, const auto* bounds,
                           Marks marks) {
    warpcheck::judge(stage.target.executor(), binding.tensor(i), window, bounds, reading.contract,
                     poison_, &records_[i].tally, marks);
    if (also) also(i, window, bounds);
  };
  call_operation(subject.operation->abi->oracle, reading, receive,
                 {.launched = also ? nullptr : &binding.call});
}

void StagedCase::judge_again(const Reading& reading) {
  for (std::size_t i = 0; i < binding.layouts().size(); ++i) {
    if (binding.layouts()[i].spec->is_written())
      stage.target.zero(&records_[i].tally, sizeof(Tally));
  }
  judge(reading);
}

void StagedCase::run_oracle(const Reading& reading, const Receiver& receiver,
                            std::int64_t row_begin, std::int64_t row_end) {
  call_operation(subject.operation->abi->oracle, reading, without_marks(receiver),
                 {row_begin, row_end});
}

void StagedCase::run_yardsticks(const Reading& reading, std::size_t output,
                                const WarpcheckWindow& window, bool is_rough,
                                const Receiver& receiver) {
  const WarpcheckSample sample{binding.layouts()[output].name().c_str(), window, is_rough};
  call_operation(subject.operation->abi->oracle, reading, without_marks(receiver),
                 {.sample = &sample});
}

std::string StagedCase::explain_bound(const Reading& reading, std::size_t output,
                                      std::int64_t position) {
  if (subject.operation->reference == nullptr) return "";
  const Division at = divide(position, ElementView(binding.tensor(output)).columns);
  const WarpcheckSample element{binding.layouts()[output].name().c_str(),
                                {at.quotient, at.remainder, 1, 1}};
  call_operation(subject.operation->abi->oracle, reading, {}, {.explained = &element});
  return std::exchange(before_launch_.said["bound"], "");
}

void StagedCase::call_operation(decltype(WarpcheckOperation::oracle) function,
                                const Reading& reading, const MarkedReceiver& receiver,
                                const Question& question) {
  if (function == nullptr) throw UsageError(c.operation + " lacks an oracle or a derive function");
  WarpcheckCall inputs = before_launch_.call;
  std::vector<WarpcheckAttribute> as_floats;
  if (reading.has_float_attributes) {
    as_floats.assign(inputs.attributes, inputs.attributes + inputs.attribute_count);
    for (WarpcheckAttribute& each : as_floats) each.number = static_cast<float>(each.number);
    inputs.attributes = as_floats.data();
  }
  OracleHost host{*this, receiver};
  const WarpcheckOracleCall call{.call = &inputs,
                                 .contract = &reading.contract,
                                 .row_begin = question.row_begin,
                                 .row_end = question.row_end,
                                 .harness = &host,
                                 .allocate = OracleHost::allocate,
                                 .release = OracleHost::release,
                                 .emit = OracleHost::emit,
                                 .launched = question.launched,
                                 .sample = question.sample,
                                 .explained = question.explained,
                                 .emit_with_zeros = OracleHost::emit_with_zeros};
  void* mark = stage.scratch.allocate(1);
  const WarpcheckOperation& abi = *subject.operation->abi;
  const WarpcheckStatus status = subject.operation->uses_arrays
                                     ? run_over_arrays(abi, function == abi.derive, call)
                                     : function(abi.self, &call);
  stage.scratch.release(mark);
  binding.notes.merge(before_launch_.notes);
  if (host.error) std::rethrow_exception(host.error);
  if (status == WARPCHECK_OK) return;
  stage.target.synchronize();  // Throws if the cause was a kernel's fault.
  throw UsageError(text("the oracle of {} failed: {}", c.operation, before_launch_.said["reason"]));
}

std::vector<Record> StagedCase::read_records() {
  std::vector<Record> records(placed_.size());
  stage.target.read_words(records.data(), records_, records.size() * sizeof(Record));
  return records;
}

std::string input_checksum(const StagedCase& staged, const std::vector<Record>& records) {
  Counter sum = 0;
  for (std::size_t i = 0; i < staged.binding.layouts().size(); ++i)
    sum += records[i].filled.checksum;
  return text("{:016x}", sum);
}

}  // namespace warpcheck
