// Integer helpers for sizing launches.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/types.hpp"

namespace warpcheck::kernels::detail {

inline constexpr int warp_size = 32;

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

// The smallest power of two that is at least `value`, but no more than `limit`, itself one.
constexpr int power_of_two_for(std::int64_t value, int limit) {
  return value >= limit ? limit : static_cast<int>(std::bit_ceil(static_cast<unsigned>(value)));
}

// How many elements `data` lies past a boundary of `width` elements.
inline int phase_of(const void* data, Type type, int width) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(data) / size_of(type) % width);
}

}  // namespace warpcheck::kernels::detail
