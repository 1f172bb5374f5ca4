// A case laid out in a target's guarded memory, with the harness's work on it.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "cases/binding.hpp"
#include "cases/catalog.hpp"
#include "properties/judge/judge.hpp"
#include "targets/arena.hpp"
#include "targets/heap.hpp"

namespace warpcheck {

// What the device has recorded of one tensor.
struct Record {
  Inspection filled;
  Inspection inspected;
  Tally tally;
};

// Clears many records at once, so that a case needs no launch for it.
class BlankRecords {
 public:
  explicit BlankRecords(Target& target) : target_(target), memory_(target) {}

  // They last until the next call.
  Record* take(std::size_t count);

 private:
  Target& target_;
  Arena memory_;
  Record* next_ = nullptr;
  std::size_t left_ = 0;
};

// The memory that one case after another uses.
struct Stage {
  explicit Stage(Target& on) : target(on), scratch(on), records(on), heap(on) {}

  Target& target;
  std::deque<Arena> arenas;
  // For tensors with huge strides, so that the others keep their mappings.
  std::deque<Arena> sparse_arenas;
  Scratch scratch;
  BlankRecords records;
  Heap heap;
};

// One way to take an operation's definition. A whole output must fit one.
struct Reading {
  Reading(const Contract& promised = {}) : contract(promised) {}

  Contract contract;
  // A case gives its attributes as doubles, and most kernels take them as floats.
  bool has_float_attributes = false;
};

// Only one may be placed on a stage at a time. The subject and the case must outlive it.
class StagedCase {
 public:
  StagedCase(Stage& stage, const LoadedSubject& subject, const Case& c);

  std::size_t bytes_needed() const;
  // Gives the tensors and the workspace their addresses. Set the workspace's size first.
  void place(bool for_memcheck = false);

  // These enqueue their work. `prepare` fills the inputs, poisons the rest and clears the records.
  void prepare(std::uint8_t poison, bool poison_outputs = true);
  // The same, where a launch has left the inputs as they were. It records no checksum of them.
  void prepare_again(std::uint8_t poison);
  void poison_everything(std::uint8_t poison);
  // An output's checksum serves only to compare two runs.
  void inspect(bool sums_outputs = false);
  // Takes the outputs of the same case on another stage. An oracle may read an output, such as a
  // scale that the subject chose, so it needs them where the subject has not run.
  void copy_outputs_from(const StagedCase& launched);

  // Gets the index of an output, and bounds on the device.
  using Receiver = std::function<void(std::size_t, const WarpcheckWindow&, const WarpcheckBound*)>;
  using MarkedReceiver =
      std::function<void(std::size_t, const WarpcheckWindow&, const WarpcheckBound*, Marks)>;
  // It is quicker without `also`, which wants every bound.
  void judge(const Reading& reading, const Receiver& also = {});
  // The same, after a first judgement, whose tallies it replaces.
  void judge_again(const Reading& reading);
  void run_oracle(const Reading& reading, const Receiver& receiver, std::int64_t row_begin = 0,
                  std::int64_t row_end = most_elements);
  // The bounds that it gets have yardsticks for errors, and cover at least that window.
  void run_yardsticks(const Reading& reading, std::size_t output, const WarpcheckWindow& window,
                      bool is_rough, const Receiver& receiver);
  // What a reference says of the bound at a position in a dense row-major output, if anything.
  std::string explain_bound(const Reading& reading, std::size_t output, std::int64_t position);

  // Call it last before a launch that memcheck watches: nothing may fill the gaps afterwards.
  void seal_for_memcheck() const;

  // One for each tensor, and then one for the workspace if there is one.
  std::vector<Record> read_records();
  const std::vector<Placed>& placed() const { return placed_; }
  // An in-out tensor shows its values from before the launch.
  const DLTensor& input(std::size_t index) const { return before_launch_.tensor(index); }

  Stage& stage;
  const LoadedSubject& subject;
  const Case& c;
  Binding binding;
  // Some input is the user's own, and no recipe's.
  bool has_given_values =
      std::ranges::any_of(c.tensors, [](const auto& entry) { return !entry.second.file.empty(); });

 private:
  // What the oracle is asked for, by the members of WarpcheckOracleCall.
  struct Question {
    std::int64_t row_begin = 0, row_end = most_elements;
    const WarpcheckCall* launched = nullptr;
    const WarpcheckSample* sample = nullptr;
    const WarpcheckSample* explained = nullptr;
  };
  // An output in an input's memory. The subject gets the output's address for both, and the input's
  // own memory keeps its values for the oracle.
  struct Shared {
    std::size_t output, input;
    void* dense;  // On the way from one to the other.
  };

  void call_operation(decltype(WarpcheckOperation::oracle) function, const Reading& reading,
                      const MarkedReceiver& receiver, const Question& question);
  Placed place(const Layout& layout, bool for_memcheck);
  std::size_t index_of(const std::string& tensor) const;
  void copy_into_aliases();

  Binding before_launch_;
  TensorSpec workspace_spec_{.name = "the workspace", .role = Role::output};
  TensorCase workspace_case_{.placement = {.guard = Guard::back}};
  std::vector<Placed> placed_;
  std::vector<Placed> old_values_;  // For in-out tensors, by index.
  std::vector<const void*> sources_;
  std::vector<Shared> shared_;
  std::vector<SanitizedTensor> sanitized_;
  std::size_t arenas_used_ = 0;
  Record* records_ = nullptr;
  std::uint8_t poison_ = 0;
};

// Of all drawn and derived inputs, as filled.
std::string input_checksum(const StagedCase& staged, const std::vector<Record>& records);

}  // namespace warpcheck
