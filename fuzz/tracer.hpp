// Listens to the edges and comparisons of a plug-in's code. A process has one such trace.
#pragma once

#include <cstdint>
#include <vector>

#include "core/abi.h"
#include "fuzz/features.hpp"

namespace warpcheck {

// The closest pair of values that one place in the code compared.
struct Comparison {
  std::uint32_t site = 0;
  std::uint32_t times = 0;
  std::uint64_t distance = 0;  // In steps of the type.
  double a = 0, b = 0;
  std::uint8_t bytes = 0;     // Of integers; 0 for floating point.
  std::uint8_t outcomes = 0;  // Bits for less, equal, greater and unordered.
};

inline constexpr std::uint32_t comparison_sites = 1 << 16;

void start_trace(WarpcheckTrace& trace);
void stop_trace(WarpcheckTrace& trace);

// Adds what has been heard since the last call, and forgets it.
void take_trace(std::vector<Feature>& features, std::vector<Comparison>& comparisons);

}  // namespace warpcheck
