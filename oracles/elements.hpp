// The elements behind the arrays that Rows gives: of an input, and of something computed before.
#pragma once

#include "core/tensor_view.hpp"
#include "oracles/expressions.hpp"

namespace warpcheck::detail {

WARPCHECK_OUT_OF_LINE double load_any(const void* element, Dtype dtype) {
  return decode(load_bits(element, 0, dtype), dtype);
}

// Where a window's elements lie in a tensor of up to two axes: (r, c) is the tensor's
// (row + r * down + c * across, column + c * along).
struct Steps {
  int down, across, along;
};
inline constexpr Steps as_matrix{1, 0, 1}, as_column{1, 0, 0}, as_row{0, 1, 0}, as_scalar{0, 0, 0};

// Such a window, with all that does not depend on the element worked out. Reading an element would
// otherwise take more instructions than bounding it.
class Plane {
 public:
  // The first two have strides and indices of 32 bits, and need no decoding.
  enum class Kind { quick_bf16, quick_f32, other, absent };

  Plane() = default;
  Plane(const TensorView<2>& tensor, std::int64_t row, std::int64_t column, Steps steps = as_matrix)
      : dtype(tensor.dtype) {
    if (tensor.data == nullptr) return;
    const int size = size_of(dtype);
    data_ = static_cast<const char*>(tensor.data) + tensor.offset(row, column) * size;
    row_bytes_ = tensor.offset(steps.down, 0) * size;
    column_bytes_ = tensor.offset(steps.across, steps.along) * size;
    const bool is_short = (row_bytes_ | column_bytes_ | tensor.rows | tensor.columns) >> 32 == 0;
    kind = is_short && dtype == Dtype::bf16  ? Kind::quick_bf16
           : is_short && dtype == Dtype::f32 ? Kind::quick_f32
                                             : Kind::other;
  }

  template <bool IsShort = false>
  WARPCHECK_PORTABLE const void* address(std::int64_t r, std::int64_t c) const {
    if (!IsShort) return data_ + r * row_bytes_ + c * column_bytes_;
    const auto low = [](std::int64_t number) -> std::uint64_t {
      return static_cast<std::uint32_t>(number);
    };
    return data_ + low(r) * low(row_bytes_) + low(c) * low(column_bytes_);
  }

  template <Dtype Quick>
  WARPCHECK_PORTABLE double load_quickly(std::int64_t r, std::int64_t c) const {
    return decode(load_bits(address<true>(r, c), 0, Quick), Quick);
  }

  // It must not be absent.
  WARPCHECK_PORTABLE double load(std::int64_t r, std::int64_t c) const {
    if (kind == Kind::quick_bf16) return load_quickly<Dtype::bf16>(r, c);
    if (kind == Kind::quick_f32) return load_quickly<Dtype::f32>(r, c);
    return load_any(address(r, c), dtype);
  }

  Kind kind = Kind::absent;
  Dtype dtype = Dtype::f32;

 private:
  const char* data_ = nullptr;
  std::int64_t row_bytes_ = 0, column_bytes_ = 0;
};

struct Loaded {
  // `stand_in` is for a tensor that the case does not have.
  Loaded(const Plane& window, double stand_in) : plane(window), absent(stand_in) {
    if (plane.kind != Plane::Kind::absent && arithmetic().flushed_below > 0)
      plane.kind = Plane::Kind::other;
  }

  WARPCHECK_PORTABLE Bounded operator()(Eigen::Index r, Eigen::Index c) const {
    if (plane.kind == Plane::Kind::quick_bf16) return {plane.load_quickly<Dtype::bf16>(r, c), 0};
    if (plane.kind == Plane::Kind::absent) return {absent, 0};
    if (plane.kind == Plane::Kind::quick_f32) return {plane.load_quickly<Dtype::f32>(r, c), 0};
    return Bounded::loaded(load_any(plane.address(r, c), plane.dtype));
  }

  Plane plane;
  double absent;
};

template <int Rank>
struct LoadedOfRank {
  TensorView<Rank> tensor;
  std::int64_t row, column;

  WARPCHECK_PORTABLE Bounded operator()(Eigen::Index r, Eigen::Index c) const {
    if (tensor.data == nullptr) return {0, 0};
    return Bounded::loaded(tensor.load(row + r, column + c));
  }
};

struct Constant {
  double exact;

  WARPCHECK_PORTABLE Bounded operator()(Eigen::Index, Eigen::Index) const { return {exact, 0}; }
};

template <typename Scalar>
struct Kept {
  const Scalar* data;
  std::int64_t columns;

  WARPCHECK_PORTABLE Scalar operator()(Eigen::Index r, Eigen::Index c) const {
    return data[r * columns + c];
  }
};

template <typename Scalar>
struct KeptPerRow {
  const Scalar* data;

  WARPCHECK_PORTABLE Scalar operator()(Eigen::Index r, Eigen::Index) const { return data[r]; }
};

// Row r holds the 16-bit value whose bits are r.
struct EveryValue {
  static constexpr std::int64_t count = 1 << 16;
  Dtype dtype;

  WARPCHECK_PORTABLE Bounded operator()(Eigen::Index r, Eigen::Index) const {
    return Bounded::loaded(decode(static_cast<std::uint32_t>(r), dtype));
  }
};

// Entries for each element, or else for each bit pattern of `keys`.
struct Table {
  const Bounded* entries = nullptr;
  std::int64_t columns = 0;
  Plane keys;

  WARPCHECK_PORTABLE Bounded operator()(Eigen::Index r, Eigen::Index c) const {
    if (entries == nullptr) return {1, 0};
    if (keys.kind == Plane::Kind::absent) return entries[r * columns + c];
    return entries[*static_cast<const std::uint16_t*>(keys.address(r, c))];
  }
};

// A function of the elements of several arrays, each of which it reads once.
template <typename Function, typename... Arrays>
struct Combined {
  Function function;

  template <typename... Elements>
  WARPCHECK_PORTABLE auto operator()(Eigen::Index, Eigen::Index, const Elements&... all) const {
    return function(all...);
  }
};

template <typename Function, typename First, typename... Rest>
struct Combined<Function, First, Rest...> {
  Combined(const Function& function, const First& array, const Rest&... others)
      : first(array), rest{function, others...} {}

  template <typename... Elements>
  WARPCHECK_PORTABLE auto operator()(Eigen::Index r, Eigen::Index c,
                                     const Elements&... so_far) const {
    return rest(r, c, so_far..., first.coeff(r, c));
  }

  First first;
  Combined<Function, Rest...> rest;
};

template <typename Array, bool Transposed>
struct Terms {
  Array array;

  WARPCHECK_PORTABLE Bounded operator()(std::int64_t segment, std::int64_t i) const {
    return Transposed ? array.coeff(i, segment) : array.coeff(segment, i);
  }
};

}  // namespace warpcheck::detail
