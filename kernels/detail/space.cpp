#include "kernels/detail/space.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "kernels/detail/arithmetic.hpp"

namespace warpcheck::kernels::detail {
namespace {

// A row shorter than this leaves most of a thread's elements empty.
constexpr std::int64_t shortest_useful_row = 8;
// Ragged ends cost a launch each, which packs repay only on rows of some length.
constexpr std::int64_t shortest_ragged_row = 256;
// Several waves, so that the last, partial one matters little.
constexpr int blocks_per_multiprocessor = 64;

std::span<Operand> operands_of(Space& space) {
  return std::span(space.operands).first(space.operand_count);
}

void swap_axes(Space& space, int a, int b) {
  std::swap(space.extents[a], space.extents[b]);
  for (Operand& operand : operands_of(space)) std::swap(operand.strides[a], operand.strides[b]);
}

void remove_axis(Space& space, int axis) {
  for (--space.rank; axis < space.rank; ++axis) swap_axes(space, axis, axis + 1);
}

void remove_unit_axes(Space& space) {
  for (int axis = space.rank - 1; axis >= 0 && space.rank > 1; --axis) {
    if (space.extents[axis] == 1) remove_axis(space, axis);
  }
}

void sort_axes(Space& space) {
  const std::int64_t* strides = operands_of(space).back().strides;
  for (int axis = 0; axis < space.rank; ++axis) {
    swap_axes(space, axis, std::min_element(strides + axis, strides + space.rank) - strides);
  }
}

void merge_axes(Space& space) {
  for (int axis = space.rank - 1; axis > 0; --axis) {
    const bool continues = std::ranges::all_of(operands_of(space), [&](const Operand& operand) {
      return operand.strides[axis] == operand.strides[axis - 1] * space.extents[axis - 1];
    });
    if (!continues) continue;
    space.extents[axis - 1] *= space.extents[axis];
    remove_axis(space, axis);
  }
}

void* advanced(const void* data, Type type, std::int64_t elements) {
  return static_cast<char*>(const_cast<void*>(data)) + elements * size_of(type);
}

}  // namespace

Operand operand(const ConstVector& vector) {
  return {const_cast<void*>(vector.data), vector.type, {vector.stride}};
}

Operand operand(const ConstMatrix& matrix, std::int64_t first_column) {
  return {advanced(matrix.data, matrix.type, first_column * matrix.column_stride),
          matrix.type,
          {matrix.row_stride, matrix.column_stride}};
}

Space::Space(std::initializer_list<std::int64_t> shape, std::initializer_list<Operand> given)
    : rank(static_cast<int>(shape.size())), operand_count(static_cast<int>(given.size())) {
  std::ranges::copy(shape, extents);
  std::ranges::copy(given, operands);
  remove_unit_axes(*this);
  sort_axes(*this);
  merge_axes(*this);
  if (extents[0] < shortest_useful_row) {
    swap_axes(*this, 0, std::max_element(extents, extents + rank) - extents);
  }
}

Space Space::columns(std::int64_t begin, std::int64_t end) const {
  Space part = *this;
  part.extents[0] = end - begin;
  for (Operand& operand : operands_of(part)) {
    operand.data = advanced(operand.data, operand.type, begin * operand.strides[0]);
  }
  return part;
}

ColumnRange packed_columns(const Space& space, int width, int constant_begin, int constant_end) {
  const int phase = phase_of(space.operands[0].data, space.operands[0].type, width);
  for (int i = 0; i < space.operand_count; ++i) {
    if (i >= constant_begin && i < constant_end) continue;
    const Operand& operand = space.operands[i];
    if (operand.strides[0] != 1 || phase_of(operand.data, operand.type, width) != phase) return {};
    for (int axis = 1; axis < space.rank; ++axis) {
      if (operand.strides[axis] % width != 0) return {};
    }
  }
  const std::int64_t columns = space.extents[0];
  if ((phase != 0 || columns % width != 0) && columns < shortest_ragged_row) return {};
  const std::int64_t begin = (width - phase) % width;
  return {begin, columns - (columns - begin) % width};
}

Tiling plan_tiles(const Space& space, int width, int packs_per_lane, int multiprocessors) {
  Tiling tiling{.packs_per_row = space.extents[0] / width};
  tiling.lanes = power_of_two_for(divide_up(tiling.packs_per_row, packs_per_lane), warp_size);
  tiling.tiles_per_row = divide_up(tiling.packs_per_row, tiling.lanes * packs_per_lane);
  tiling.tiles = tiling.tiles_per_row;
  for (int axis = 1; axis < space.rank; ++axis) tiling.tiles *= space.extents[axis];

  const std::int64_t threads = round_up(tiling.tiles * tiling.lanes, warp_size);
  tiling.threads = static_cast<int>(std::min<std::int64_t>(threads, elementwise_threads));
  tiling.blocks = static_cast<unsigned>(std::min<std::int64_t>(
      divide_up(threads, tiling.threads), multiprocessors * blocks_per_multiprocessor));
  return tiling;
}

}  // namespace warpcheck::kernels::detail
