#include "targets/fill.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "targets/recipes.hpp"

namespace warpcheck {
namespace {

// Numbers a tensor's stored elements in memory order, and after them the canaries in its gaps.
class Memory {
 public:
  explicit Memory(const Placed& tensor)
      : data(tensor.data),
        dtype(tensor.layout.dtype),
        stored(tensor.layout.stored()),
        key_(hash_of(tensor.layout.name())),
        before_(tensor.before),
        after_(tensor.after),
        span_(tensor.layout.span()),
        run_length_(tensor.layout.run_length),
        run_span_(tensor.layout.run_span()),
        pitch_(tensor.layout.pitch),
        step_(tensor.layout.step) {
    const std::int64_t reach = 2 * canary_bytes / size_of(dtype);
    const std::int64_t runs = stored == 0 ? 0 : tensor.layout.runs;
    gap_ = runs > 1 ? std::min(pitch_ - run_span_, reach) : 0;
    hole_ = std::min<std::int64_t>(step_ - 1, 8);
    between_ = (runs - 1) * gap_;
    slots = stored + before_ + after_ + between_ + runs * (run_length_ - 1) * hole_;
  }

  WARPCHECK_PORTABLE std::int64_t element_offset(std::int64_t index) const {
    if (stored == span_) return index;
    const Division at = divide(index, run_length_);
    return at.quotient * pitch_ + at.remainder * step_;
  }

  WARPCHECK_PORTABLE std::int64_t canary_offset(std::int64_t slot) const {
    if ((slot -= stored) < before_) return -1 - slot;
    if ((slot -= before_) < after_) return span_ + slot;
    if ((slot -= after_) < between_) {
      // Half follow one run, and half precede the next.
      const Division at = divide(slot, gap_);
      return at.quotient * pitch_ + at.remainder +
             (at.remainder < gap_ / 2 ? run_span_ : pitch_ - gap_);
    }
    const Division hole = divide(slot - between_, hole_);
    const Division at = divide(hole.quotient, run_length_ - 1);
    return at.quotient * pitch_ + at.remainder * step_ + 1 + hole.remainder;
  }

  WARPCHECK_PORTABLE Counter digest(std::int64_t index, std::uint32_t bits) const {
    return scramble(scramble(key_ + index) + bits);
  }

  void* data;
  Dtype dtype;
  std::int64_t stored, slots;

 private:
  std::uint64_t key_;
  std::int64_t before_, after_, span_, run_length_, run_span_, pitch_, step_;
  std::int64_t gap_, hole_, between_;
};

// Finds the coordinate of each stored element.
class Axes {
 public:
  explicit Axes(const Layout& layout) {
    const Placement& placement = layout.tensor->placement;
    std::int64_t dense_strides[max_rank] = {};
    for (std::int64_t axis = layout.rank - 1, stride = 1; axis >= 0; --axis) {
      dense_strides[axis] = stride;
      stride *= layout.extents[axis];
    }
    for (int position = layout.rank - 1; position >= 0; --position) {
      const int axis = placement.order.empty() ? position : placement.order[position];
      if ((placement.broadcast >> axis & 1) != 0) continue;
      axes_[count_++] = {layout.extents[axis], dense_strides[axis],
                         axis == layout.rank - 1 ? 0 : scramble(axis + 1) | 1,
                         (layout.tensor->values.ends >> axis & 1) != 0};
    }
    first_row_ = layout.rank > 1 ? 1 : 0;
  }

  // Also gives the element's position in a dense row-major tensor.
  WARPCHECK_PORTABLE Coordinate coordinate(std::int64_t index, std::int64_t& position) const {
    Coordinate at{first_row_, 0, false};
    for (int i = 0; i < max_rank && i < count_; ++i) {
      const Axis& axis = axes_[i];
      const Division parts = i + 1 == count_ ? Division{0, index} : divide(index, axis.extent);
      index = parts.quotient;
      position += parts.remainder * axis.dense_stride;
      at.row += parts.remainder * axis.row_weight;
      if (axis.row_weight == 0) at.column = parts.remainder;
      at.is_at_an_end =
          at.is_at_an_end ||
          (axis.has_ends && (parts.remainder == 0 || parts.remainder == axis.extent - 1));
    }
    return at;
  }

 private:
  struct Axis {
    std::int64_t extent, dense_stride;
    std::uint64_t row_weight;  // 0 for the last axis.
    bool has_ends;
  };
  Axis axes_[max_rank] = {};  // The fastest first.
  int count_ = 0;
  std::uint64_t first_row_;
};

struct Fill {
  Memory memory;
  Axes axes;
  RecipeDraw draw;
  const void* source;
  std::uint32_t poison;

  WARPCHECK_PORTABLE void operator()(std::int64_t slot, Counter* checksum) const {
    if (slot >= memory.stored) {
      return store_bits(memory.data, memory.canary_offset(slot), memory.dtype, poison);
    }
    std::int64_t position = 0;
    const Coordinate at = axes.coordinate(slot, position);
    const std::uint32_t bits =
        source != nullptr ? load_bits(source, position, memory.dtype) : draw.bits(at);
    store_bits(memory.data, memory.element_offset(slot), memory.dtype, bits);
    *checksum += memory.digest(slot, bits);
  }
};

struct Poison {
  Memory memory;
  std::uint32_t poison;
  std::int64_t first_slot;

  WARPCHECK_PORTABLE void operator()(std::int64_t slot) const {
    slot += first_slot;
    store_bits(memory.data,
               slot < memory.stored ? memory.element_offset(slot) : memory.canary_offset(slot),
               memory.dtype, poison);
  }
};

struct Inspect {
  Memory memory;
  std::uint32_t poison;
  Inspection* inspection;
  std::int64_t first_slot;

  WARPCHECK_PORTABLE void operator()(std::int64_t slot, Counter* sums) const {
    if ((slot += first_slot) < memory.stored) {
      sums[0] +=
          memory.digest(slot, load_bits(memory.data, memory.element_offset(slot), memory.dtype));
      return;
    }
    const std::int64_t offset = memory.canary_offset(slot);
    if (load_bits(memory.data, offset, memory.dtype) == poison) return;
    sums[1] += 1;
    raise_to(inspection->first_damaged, ~static_cast<Counter>(offset + canary_bytes));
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

void fill(const Executor& executor, const Placed& tensor, std::uint64_t seed, const void* source,
          std::uint8_t poison, Inspection* inspection) {
  const Layout& layout = tensor.layout;
  const Memory memory(tensor);
  RecipeDraw draw(layout.tensor->values, scramble(seed) ^ hash_of(layout.name()), layout.dtype);
  draw.is_nonnegative = layout.spec->kind == TensorKind::nonnegative;
  executor.sum_each<1>(memory.slots,
                       Fill{memory, Axes(layout), draw, source, pattern_of(poison, layout.dtype)},
                       &inspection->checksum);
}

void poison(const Executor& executor, const Placed& tensor, std::uint8_t poison,
            bool canaries_only) {
  const Memory memory(tensor);
  const std::int64_t first = canaries_only ? memory.stored : 0;
  executor.for_each(memory.slots - first, Poison{memory, pattern_of(poison, memory.dtype), first});
}

void inspect(const Executor& executor, const Placed& tensor, std::uint8_t poison,
             Inspection* inspection, bool canaries_only) {
  const Memory memory(tensor);
  const std::int64_t first = canaries_only ? memory.stored : 0;
  executor.sum_each<2>(memory.slots - first,
                       Inspect{memory, pattern_of(poison, memory.dtype), inspection, first},
                       reinterpret_cast<Counter*>(inspection));
}

void gather(const Executor& executor, const DLTensor& tensor, void* dense) {
  const TensorView<max_rank> view(tensor);
  executor.for_each(view.rows * view.columns, Gather{view, dense});
}

}  // namespace warpcheck
