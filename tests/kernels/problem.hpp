// A named shape and layout, as the parameter of a test.
#pragma once

#include <cstdint>
#include <ostream>

#include "tests/kernels/array.hpp"

namespace warpcheck::kernels {

// Far above fp32's error on values of a few units, and far below the effect of a misplaced element.
inline constexpr double slack = 1e-5;

struct Problem {
  const char* name;
  std::int64_t rows;
  std::int64_t columns;
  Layout input;
  Layout output;
};

inline void PrintTo(const Problem& problem, std::ostream* out) { *out << problem.name; }

}  // namespace warpcheck::kernels
