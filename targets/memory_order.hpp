// A tensor's stored elements in the order of their addresses: where each lies, and its coordinate.
#pragma once

#include <algorithm>

#include "support/files.hpp"
#include "targets/fill.hpp"
#include "targets/recipes.hpp"

namespace warpcheck::detail {

// Consecutive stored elements, which one thread takes. The checksum depends on this number.
inline constexpr int group_size = 8;

// A group's share of the checksum. Each element has an odd weight and `scramble` is a bijection, so
// any change of one element changes it. The shares are added up, so the order of threads does not
// matter.
class Digest {
 public:
  WARPCHECK_PORTABLE explicit Digest(std::uint64_t start) : state_(start * 0x9E3779B97F4A7C15) {}

  WARPCHECK_PORTABLE void add(std::uint32_t bits) {
    weight_ *= 0x2C9277B5;
    state_ += std::uint64_t{bits} * weight_;
  }
  WARPCHECK_PORTABLE void add_word(std::uint64_t word, Dtype dtype) {
    add(static_cast<std::uint32_t>(word));
    if (size_of(dtype) == 8) add(static_cast<std::uint32_t>(word >> 32));
  }
  WARPCHECK_PORTABLE Counter finished() const { return scramble(state_); }

 private:
  std::uint64_t state_;
  std::uint32_t weight_ = 1;
};

// A group without gaps, which is moved whole where its address allows.
template <typename Word>
struct alignas(sizeof(Word) == 1 ? 8 : 16) Pack {
  Word words[group_size];

  WARPCHECK_PORTABLE static Pack load(const std::byte* data, std::int64_t group) {
    if (is_aligned(data)) return reinterpret_cast<const Pack*>(data)[group];
    Pack pack;
    for (int i = 0; i < group_size; ++i)
      pack.words[i] = reinterpret_cast<const Word*>(data)[group * group_size + i];
    return pack;
  }

  WARPCHECK_PORTABLE void store(std::byte* data, std::int64_t group) const {
    if (is_aligned(data)) {
      reinterpret_cast<Pack*>(data)[group] = *this;
      return;
    }
    for (int i = 0; i < group_size; ++i)
      reinterpret_cast<Word*>(data)[group * group_size + i] = words[i];
  }

  // Takes the first word out, and puts another in last. A loop over this needs no index, so a GPU
  // keeps the words in registers.
  WARPCHECK_PORTABLE Word shift(Word last = 0) {
    const Word first = words[0];
    for (int i = 0; i + 1 < group_size; ++i) words[i] = words[i + 1];
    words[group_size - 1] = last;
    return first;
  }

  WARPCHECK_PORTABLE Counter checksum(Digest digest) const {
    for (const Word word : words) digest.add(word);
    return digest.finished();
  }

  WARPCHECK_PORTABLE static bool is_aligned(const std::byte* data) {
    return reinterpret_cast<std::uintptr_t>(data) % alignof(Pack) == 0;
  }
};

// Divides the work on one tensor's memory into numbered slots, one for a thread at a time. First
// come the groups of stored elements. Each later slot is one canary, an element outside the tensor
// that holds poison. Those lie, in this order:
// - before the tensor, and after it;
// - in the gap between one run of elements and the next, up to canary_bytes from either;
// - in the padding of the slower axes;
// - in the hole after each element of a run whose step is above 1, at most 8 for each.
class Memory {
 public:
  Memory() = default;
  explicit Memory(const Placed& tensor)
      : data(tensor.data),
        dtype(tensor.layout.dtype),
        groups((tensor.layout.stored() + group_size - 1) / group_size),
        key_(hash_of(tensor.layout.name())),
        stored_(tensor.layout.stored()),
        before_(tensor.before),
        after_(tensor.after),
        span_(tensor.layout.span()),
        run_length_(tensor.layout.run_length),
        run_span_(tensor.layout.run_span()),
        pitch_(tensor.layout.pitch),
        step_(tensor.layout.step),
        runs_(stored_ == 0 ? 0 : tensor.layout.runs),
        outer_(tensor.layout.outer) {
    const std::int64_t reach = 2 * canary_bytes / size_of(dtype);
    gap_ = runs_ > 1 ? std::min(pitch_ - run_span_, reach) : 0;
    hole_ = std::min<std::int64_t>(step_ - 1, 8);
    between_ = (runs_ - 1) * gap_;
    slots = groups + before_ + after_ + between_ + runs_ * (run_length_ - 1) * hole_;
    if (runs_ > 0) slots += outer_.elements_before(runs_ - 1);
  }

  // Calls function(offset) for each element of the group.
  template <typename Function>
  WARPCHECK_PORTABLE void for_elements(std::int64_t group, const Function& function) const {
    Division at = divide(group * group_size, run_length_);
    const std::int64_t left = stored_ - group * group_size;
    WARPCHECK_UNROLL(1)
    for (int i = left < group_size ? static_cast<int>(left) : group_size; i > 0; --i) {
      function(start_of_run(at.quotient) + at.remainder * step_);
      if (++at.remainder == run_length_) at = {at.quotient + 1, 0};
    }
  }

  // Writes a whole group.
  template <typename Word>
  WARPCHECK_PORTABLE void store(std::int64_t group, Pack<Word> pack) const {
    if (stored_ == span_) return pack.store(data, group);
    const Division at = divide(group * group_size, run_length_);
    if (step_ == 1 && at.remainder + group_size <= run_length_)
      return pack.store(data + (start_of_run(at.quotient) + at.remainder) * sizeof(Word), 0);
    for_elements(
        group, [&](std::int64_t offset) { reinterpret_cast<Word*>(data)[offset] = pack.shift(); });
  }

  std::int64_t whole_groups() const { return stored_ / group_size; }
  // How many whole groups lie in one stretch without gaps.
  std::int64_t dense_groups() const { return stored_ == span_ ? whole_groups() : 0; }

  WARPCHECK_PORTABLE std::int64_t canary_offset(std::int64_t slot) const {
    if ((slot -= groups) < before_) return -1 - slot;
    if ((slot -= before_) < after_) return span_ + slot;
    if ((slot -= after_) < between_) {
      // Half follow one run, and half precede the next.
      const Division at = divide(slot, gap_);
      return start_of_run(at.quotient) + at.remainder +
             (at.remainder < gap_ / 2 ? run_span_ : pitch_ - gap_);
    }
    slot -= between_;
    // Where several axes end at once, their pads follow one another, the fastest axis's first.
    std::int64_t faster_pads = 0;
    WARPCHECK_UNROLL(1)
    for (int i = 0; i < outer_.count; ++i) {
      const auto [runs, elements] = outer_.levels[i];
      const std::int64_t canaries = (runs_ - 1) / runs * elements;
      if (slot < canaries) {
        const Division at = divide(slot, elements);
        return start_of_run((at.quotient + 1) * runs - 1) + pitch_ + faster_pads + at.remainder;
      }
      slot -= canaries;
      faster_pads += elements;
    }
    const Division hole = divide(slot, hole_);
    const Division at = divide(hole.quotient, run_length_ - 1);
    return start_of_run(at.quotient) + at.remainder * step_ + 1 + hole.remainder;
  }

  WARPCHECK_PORTABLE Digest digest(std::int64_t group) const { return Digest(key_ + group); }

  std::byte* data = nullptr;
  Dtype dtype = Dtype::f32;
  std::int64_t groups = 0, slots = 0;

 private:
  WARPCHECK_PORTABLE std::int64_t start_of_run(std::int64_t run) const {
    return run * pitch_ + outer_.elements_before(run);
  }

  std::uint64_t key_ = 0;
  std::int64_t stored_ = 0, before_ = 0, after_ = 0, span_ = 0;
  std::int64_t run_length_ = 0, run_span_ = 0, pitch_ = 0, step_ = 0, runs_ = 0;
  OuterGaps outer_;
  std::int64_t gap_ = 0, hole_ = 0, between_ = 0;
};

// Finds the coordinate of each stored element. A line is the elements that differ only in the
// fastest axis, so the divisions for the other axes are needed just once for each line.
class Axes {
 public:
  struct Place {
    Coordinate line;        // Without the fastest axis.
    std::int64_t position;  // Of the line's start, in a dense row-major tensor.
    std::int64_t along;     // The fastest axis.
  };

  Axes() = default;
  explicit Axes(const Layout& layout) : first_row_(layout.rank > 1 ? 1 : 0) {
    const Placement& placement = layout.tensor->placement;
    std::int64_t dense_strides[max_rank] = {};
    for (std::int64_t axis = layout.rank - 1, stride = 1; axis >= 0; --axis) {
      dense_strides[axis] = stride;
      stride *= layout.extents[axis];
    }
    for (int position = layout.rank - 1; position >= 0; --position) {
      const int axis = placement.order.empty() ? position : placement.order[position];
      const bool has_ends = (layout.tensor->values.ends >> axis & 1) != 0;
      const bool is_idle = layout.extents[axis] == 1 && !has_ends;
      if (is_idle || (placement.broadcast >> axis & 1) != 0) continue;
      axes_[count_++] = {layout.extents[axis], dense_strides[axis],
                         axis == layout.rank - 1 ? 0 : row_weight_of(axis), has_ends};
    }
  }

  WARPCHECK_PORTABLE Place place_of(std::int64_t index) const {
    Division parts = divide(index, axes_[0].extent);
    Place place{{first_row_, 0, false}, 0, parts.remainder};
    WARPCHECK_UNROLL(1)
    for (int i = 1; i < count_; ++i) {
      parts =
          i + 1 == count_ ? Division{0, parts.quotient} : divide(parts.quotient, axes_[i].extent);
      place.position += parts.remainder * axes_[i].dense_stride;
      place.line = axes_[i].moved(place.line, parts.remainder);
    }
    return place;
  }

  WARPCHECK_PORTABLE Coordinate coordinate(const Place& place) const {
    return axes_[0].moved(place.line, place.along);
  }
  WARPCHECK_PORTABLE bool lines_are_rows() const { return axes_[0].row_weight == 0; }
  // Moves to the next element of the line. It does not update `is_at_an_end`.
  WARPCHECK_PORTABLE void step(Coordinate& at) const {
    at.row += axes_[0].row_weight;
    at.column += axes_[0].row_weight == 0 ? 1 : 0;
  }
  WARPCHECK_PORTABLE std::int64_t dense_position(const Place& place) const {
    return place.position + place.along * axes_[0].dense_stride;
  }
  // How many elements its line has from this one on.
  WARPCHECK_PORTABLE std::int64_t elements_left(const Place& place) const {
    return axes_[0].extent - place.along;
  }

 private:
  struct Axis {
    std::int64_t extent = 1, dense_stride = 0;
    std::uint64_t row_weight = 0;  // 0 for the last axis.
    bool has_ends = false;

    WARPCHECK_PORTABLE Coordinate moved(const Coordinate& from, std::int64_t index) const {
      return {from.row + index * row_weight, row_weight == 0 ? index : from.column,
              from.is_at_an_end || (has_ends && (index == 0 || index == extent - 1))};
    }
  };
  Axis axes_[max_rank];  // The fastest first.
  int count_ = 0;
  std::uint64_t first_row_ = 0;
};

}  // namespace warpcheck::detail
