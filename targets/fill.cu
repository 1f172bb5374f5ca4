#include "targets/fill.hpp"

#include <vector>

#include "targets/memory_order.hpp"

namespace warpcheck {
namespace {

using detail::Axes;
using detail::Digest;
using detail::group_size;
using detail::GroupBits;
using detail::Memory;

// As many as a kernel's 4 KiB of parameters hold.
constexpr int fills_in_a_launch = 8;
constexpr int inspections_in_a_launch = 12;

struct Fill {
  std::int64_t count, first_slot;
  Counter* totals;  // Null if the elements get poison.
  Memory memory;
  Axes axes;
  RecipeDraw draw;
  const void* source;
  std::uint32_t poison;
  bool is_plain;

  WARPCHECK_PORTABLE void operator()(std::int64_t slot, Counter* checksum) const {
    if ((slot += first_slot) >= memory.groups) {
      return store_bits(memory.data, memory.canary_offset(slot), memory.dtype, poison);
    }
    std::byte* whole = memory.adjoining(slot);
    if (totals == nullptr) return write_poison(slot, whole);
    const Axes::Place place = axes.place_of(slot * group_size);
    if (!is_plain || whole == nullptr || axes.elements_left(place) < group_size) {
      *checksum += write_singly(slot, place);
      return;
    }
    GroupBits bits;
    WARPCHECK_UNROLL(group_size)
    for (int i = 0; i < group_size; ++i) bits[i] = draw.plain_bits(axes.coordinate(place, i));
    memory.store(whole, bits);
    *checksum += memory.checksum(slot, bits);
  }

  WARPCHECK_PORTABLE void write_poison(std::int64_t group, std::byte* whole) const {
    GroupBits bits;
    for (std::uint32_t& element : bits) element = poison;
    if (whole != nullptr) return memory.store(whole, bits);
    memory.for_elements(
        group, [&](std::int64_t offset) { store_bits(memory.data, offset, memory.dtype, poison); });
  }

  WARPCHECK_PORTABLE Counter write_singly(std::int64_t group, Axes::Place place) const {
    Digest digest = memory.digest(group);
    std::int64_t index = group * group_size;
    memory.for_elements(group, [&](std::int64_t offset) {
      if (axes.elements_left(place) == 0) place = axes.place_of(index);
      const std::uint32_t bits = source != nullptr
                                     ? load_bits(source, axes.dense_position(place), memory.dtype)
                                     : draw.bits(axes.coordinate(place));
      store_bits(memory.data, offset, memory.dtype, bits);
      digest.add(bits);
      ++place.along;
      ++index;
    });
    return digest.finished();
  }
};

struct Inspect {
  std::int64_t count, first_slot;
  Counter* totals;  // An Inspection.
  Memory memory;
  std::uint32_t poison;

  WARPCHECK_PORTABLE void operator()(std::int64_t slot, Counter* sums) const {
    if ((slot += first_slot) < memory.groups) {
      sums[0] += checksum(slot);
      return;
    }
    const std::int64_t offset = memory.canary_offset(slot);
    if (load_bits(memory.data, offset, memory.dtype) == poison) return;
    sums[1] += 1;
    raise_to(totals[2], ~static_cast<Counter>(offset + canary_bytes));
  }

  WARPCHECK_PORTABLE Counter checksum(std::int64_t group) const {
    if (const std::byte* whole = memory.adjoining(group)) {
      GroupBits bits;
      memory.load(whole, bits);
      return memory.checksum(group, bits);
    }
    Digest digest = memory.digest(group);
    memory.for_elements(group, [&](std::int64_t offset) {
      digest.add(load_bits(memory.data, offset, memory.dtype));
    });
    return digest.finished();
  }
};

struct Gather {
  TensorView<max_rank> tensor;
  void* dense;

  WARPCHECK_PORTABLE void operator()(std::int64_t index) const {
    const Division at = divide(index, tensor.columns);
    store_bits(dense, index, tensor.dtype, tensor.bits(at.quotient, at.remainder));
  }
};

std::uint32_t pattern_of(std::uint8_t poison, Dtype dtype) {
  return poison * 0x01010101U >> (32 - 8 * size_of(dtype));
}

}  // namespace

void fill(const Executor& executor, std::span<const Visit> visits, std::uint64_t seed,
          std::uint8_t poison) {
  std::vector<Fill> jobs;
  for (const Visit& visit : visits) {
    const Layout& layout = visit.tensor->layout;
    const Memory memory(*visit.tensor);
    const std::int64_t first = visit.canaries_only ? memory.groups : 0;
    RecipeDraw draw(layout.tensor->values, scramble(seed) ^ hash_of(layout.name()), layout.dtype);
    draw.is_nonnegative = layout.spec->kind == TensorKind::nonnegative;
    jobs.push_back({memory.slots - first, first, reinterpret_cast<Counter*>(visit.inspection),
                    memory, Axes(layout), draw, visit.source, pattern_of(poison, layout.dtype),
                    visit.source == nullptr && draw.is_plain()});
  }
  executor.sum_each<1, fills_in_a_launch, Fill>(jobs);
}

void inspect(const Executor& executor, std::span<const Visit> visits, std::uint8_t poison) {
  std::vector<Inspect> jobs;
  for (const Visit& visit : visits) {
    const Memory memory(*visit.tensor);
    const std::int64_t first = visit.canaries_only ? memory.groups : 0;
    jobs.push_back({memory.slots - first, first, reinterpret_cast<Counter*>(visit.inspection),
                    memory, pattern_of(poison, memory.dtype)});
  }
  executor.sum_each<2, inspections_in_a_launch, Inspect>(jobs);
}

void gather(const Executor& executor, const DLTensor& tensor, void* dense) {
  const TensorView<max_rank> view(tensor);
  executor.for_each(view.rows * view.columns, Gather{view, dense});
}

}  // namespace warpcheck
