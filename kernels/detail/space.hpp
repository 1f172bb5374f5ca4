// The index space of an elementwise kernel, and how it is cut up for a launch.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "kernels/types.hpp"

namespace warpcheck::kernels::detail {

inline constexpr int max_rank = 5;
inline constexpr int max_operands = 6;

struct Operand {
  void* data = nullptr;  // An input is never written through it.
  Type type = Type::f32;
  std::int64_t strides[max_rank] = {};
};

Operand operand(const ConstVector& vector);
// The part of `matrix` from `first_column` on.
Operand operand(const ConstMatrix& matrix, std::int64_t first_column = 0);

// Operands of one shape, the inputs first. Axis 0 is the one along which a warp walks; a "row" is
// what it meets at one index of the other axes.
struct Space {
  // `shape` is in the order of the operands' strides, and has no 0. The last operand's smallest
  // stride decides axis 0, unless that axis is very short. Axes that every operand crosses as one
  // are merged.
  Space(std::initializer_list<std::int64_t> shape, std::initializer_list<Operand> given);

  // Columns [begin, end) of every row.
  Space columns(std::int64_t begin, std::int64_t end) const;

  int rank = 0;
  int operand_count = 0;
  std::int64_t extents[max_rank] = {};
  Operand operands[max_operands];
};

struct ColumnRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

// The columns that packs of `width` elements can move, which may be none. Operands in
// [constant_begin, constant_end) are read an element a row, and so need no alignment.
ColumnRange packed_columns(const Space& space, int width, int constant_begin, int constant_end);

// A tile is the piece of a row that `lanes` neighbouring threads take at once.
struct Tiling {
  std::int64_t packs_per_row;
  std::int64_t tiles_per_row;
  std::int64_t tiles;
  int lanes;  // A power of two up to 32.
  int threads;
  unsigned blocks;
};

Tiling plan_tiles(const Space& space, int width, int packs_per_lane, int multiprocessors);

inline constexpr int elementwise_threads = 256;

}  // namespace warpcheck::kernels::detail
