// Common steps that are made of Array's primitives.
#pragma once

#include <bit>

#include "oracles/array/arrays.hpp"

namespace warpcheck {

// The parts must agree in every other axis.
inline Array concatenate(const Arrays& arrays, const std::vector<Array>& parts, int axis) {
  if (parts.empty()) throw std::invalid_argument("there is nothing to concatenate");
  Shape shape = parts.front().shape();
  std::int64_t& length = shape.at(axis < 0 ? axis + parts.front().rank() : axis);
  length = 0;
  for (const Array& part : parts) length += part.extent(axis);
  Array whole =
      arrays.full(shape, std::ranges::all_of(parts, &Array::is_whole) ? Array(0) : Array(0.0));
  std::int64_t begin = 0;
  for (const Array& part : parts) {
    whole.slice(axis, begin, begin + part.extent(axis)).assign(part);
    begin += part.extent(axis);
  }
  return whole;
}

inline Array pad(const Arrays& arrays, const Array& x, int axis, std::int64_t before,
                 std::int64_t after, const Array& value = 0) {
  if (before == 0 && after == 0) return x;
  const auto filling = [&](std::int64_t length) {
    Shape shape = x.shape();
    shape.at(axis < 0 ? axis + x.rank() : axis) = length;
    return arrays.full(shape, value);
  };
  return concatenate(arrays, {filling(before), x, filling(after)}, axis);
}

// table[indices], as an embedding reads it: the indices' shape, and then the table's other axes.
inline Array take(const Array& table, const Array& indices) {
  Shape column(table.rank(), 1);
  column.at(0) = indices.elements();
  Shape shape = indices.shape();
  for (int axis = 1; axis < table.rank(); ++axis) shape.push_back(table.extent(axis));
  return table.gather(0, indices.reshape(column)).reshape(shape);
}

// Splits each integer into `count` unsigned fields of `bits` bits, the lowest first, along the last
// axis.
inline Array unpack(const Arrays& arrays, const Array& words, int bits, int count) {
  std::vector<Array> fields;
  fields.reserve(count);
  for (int i = 0; i < count; ++i) {
    const Array shifted = floor_divide(words, std::int64_t{1} << i * bits);
    fields.push_back((shifted & ((std::int64_t{1} << bits) - 1)).unsqueeze(-1));
  }
  Shape shape = words.shape();
  shape.back() *= count;
  return concatenate(arrays, fields, -1).reshape(shape);
}

// A mean that may also be a running one, as beside Welford's variance. That rounds for every term,
// zeros too, and again where two runs are merged.
inline Array running_mean(const Array& x, int axis) {
  const auto length = static_cast<std::uint64_t>(x.extent(axis));
  const Array mean = x.mean(axis).may_round_terms(
      static_cast<std::int64_t>(length + 4 * std::bit_width(length) + 7));
  // After an infinity, the next update subtracts it from itself. Times zero, it is unbounded.
  return mean + (mean * 0.0).finished();
}

// The mean square of the deviations, by two passes or by Welford's updates. The mean of the squares
// less the square of the mean is not allowed for, since it cancels.
inline Array variance(const Array& x, int axis, double correction = 0) {
  const Array mean = running_mean(x, axis);
  const Array deviation = (x - mean).finished();
  // Merging with an empty run squares the mean, which may overflow, and multiplies that by zero.
  const Array square = (mean * mean).finished();
  const Array spoiled = where(square.is_nan(), 0.0, square * 0.0);
  const double count = std::max(static_cast<double>(x.extent(axis)) - correction, 0.0);
  return (deviation * deviation).sum(axis) / count + spoiled;
}

// One entry for each spatial axis, or none for the default.
struct Convolution {
  Shape stride, padding, dilation;
  std::int64_t groups = 1;
};

// x is [N, C, spatial...] and weight is [K, C / groups, window...], with 1 to 3 spatial axes. It
// allows a direct sum or an implicit matrix product, and neither Winograd's transform nor an FFT.
inline Array convolution(const Arrays& arrays, const Array& x, const Array& weight,
                         const Convolution& options = {}) {
  if (options.groups < 1) throw std::invalid_argument("a convolution has at least one group");
  const int spatial = x.rank() - 2;
  Array patches = x;
  for (int i = 0; i < spatial; ++i) {
    const std::int64_t padding = options.padding.empty() ? 0 : options.padding.at(i);
    patches = pad(arrays, patches, 2 + i, padding, padding);
  }
  Shape result = {x.extent(0), weight.extent(0)};
  std::vector<int> order = {0, 1};
  std::int64_t positions = 1;
  for (int i = 0; i < spatial; ++i) {
    patches = patches.windows(2 + i, weight.extent(2 + i),
                              options.stride.empty() ? 1 : options.stride.at(i),
                              options.dilation.empty() ? 1 : options.dilation.at(i));
    positions *= result.emplace_back(patches.extent(2 + i));
    order.push_back(2 + spatial + i);
  }
  for (int i = 0; i < spatial; ++i) order.push_back(2 + i);
  const Array filters = weight.reshape({options.groups, weight.extent(0) / options.groups, -1});
  const Array columns =
      patches.permute(order).reshape({x.extent(0), options.groups, filters.extent(2), positions});
  return matmul(filters, columns).reshape(result);
}

}  // namespace warpcheck
