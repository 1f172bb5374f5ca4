// Compares an output with its bounds, on the device that holds both.
#pragma once

#include "core/call.hpp"
#include "core/elements.hpp"
#include "core/executor/parallel.hpp"
#include "oracles/rules/arithmetic.hpp"

namespace warpcheck {

// The values of a dtype that a bound allows.
struct Allowed {
  double expected;  // The bound's value, rounded.
  double low, high;
  bool nan;
  bool anything;

  WARPCHECK_PORTABLE bool admits(double got) const {
    return anything || (is_nan(got) ? nan : low <= got && got <= high);
  }
};

// How a contract rounds to one dtype.
struct FinalRounding {
  FinalRounding() = default;
  FinalRounding(const Contract& contract, Dtype output)
      : dtype(output),
        format(format_of(output)),
        flushed(is_common_float(output) ? flushed_below(contract) : 0),
        saturates(contract.overflow == WARPCHECK_OVERFLOW_SATURATES ||
                  (contract.overflow == WARPCHECK_OVERFLOW_AS_CUDA && is_fp8(output))),
        drops_nan(contract.drops_nan) {}

  WARPCHECK_PORTABLE double nearest(double value) const {
    return is_common_float(dtype) ? round_to(value, format, saturates)
                                  : nearest_in(dtype, value, saturates);
  }

  // A double cannot tell such an integer from its neighbours.
  WARPCHECK_PORTABLE bool is_too_large_to_judge(double value) const {
    return fabs(value) >= exact_integers && size_of(dtype) == 8 && is_whole(dtype);
  }

  WARPCHECK_PORTABLE Allowed allowed(const WarpcheckBound& bound) const {
    const double error = fabs(bound.error);
    if (is_nan(bound.value)) return {bound.value, infinity, -infinity, true, drops_nan};
    if (!is_finite(error) || is_too_large_to_judge(bound.value))
      return {0, -infinity, infinity, true, true};
    const double expected = nearest(bound.value);
    double low = error == 0 ? expected : nearest(bound.value - error);
    double high = error == 0 ? expected : nearest(bound.value + error);
    if (low > 0 && flushed > 0 && bound.value - error < flushed) low = 0;
    if (high < 0 && bound.value + error > -flushed) high = 0;
    // e4m3 has no infinity: unsaturated, it overflows to NaN.
    const bool overflows = dtype == Dtype::e4m3 && !(is_finite(low) && is_finite(high));
    return {expected, low, high, overflows || reinterpret_bits<std::int64_t>(bound.error) < 0,
            false};
  }

  // The usual element, which takes one rounding to judge instead of three: it is the expected
  // value, and its bound does not allow zero.
  WARPCHECK_PORTABLE bool is_plainly_right(double got, const WarpcheckBound& bound) const {
    const double least = fabs(bound.value) - fabs(bound.error);
    return least >= greater_size(flushed, format.smallest()) && got == nearest(bound.value) &&
           !is_too_large_to_judge(got);
  }

  // How much of a finite element's distance from `value` the final rounding cannot explain: all but
  // half a step, or for a zero all but what may be flushed.
  WARPCHECK_PORTABLE double unexplained(double got, double value) const {
    if (got == nearest(value)) return 0;
    const double half_step = power_of_two(exponent_of(fmax(fabs(got), format.smallest_normal()))) *
                             format.unit_roundoff();
    return fmax(0.0, fabs(got - value) - (got == 0 ? fmax(half_step, flushed) : half_step));
  }

  Dtype dtype;
  Format format;
  double flushed;
  bool saturates;
  bool drops_nan;
};

// What the judge has seen of one output. It starts as all zeros.
struct Tally {
  enum Count {
    judged,
    unbounded,
    nonzero,      // Expected values that are bounded and not zero.
    zero_passes,  // Those of them for which a zero would have passed.
    wrong,
    // Of the wrong elements:
    unwritten,
    not_finite,
    zero,
    too_large,  // In magnitude.
    too_high,
    count_kinds
  };
  Counter counts[count_kinds];

  // Extremes over the wrong elements. A least value is held as its complement.
  Counter first[max_rank], last[max_rank];  // Along each axis.
  Counter least_ratio, greatest_ratio;      // The bits of |got / expected|.
  Counter most_ulps;
  Counter worst;  // Ranks by distance from the allowed range, then by earliest position.

  // The output in bands of rows and of columns, with a bit set where a wrong element lies.
  static constexpr int map_rows = 32, map_columns = 64;
  Counter map[map_rows];

  // Extremes over the admitted elements.
  Counter admitted_ulps;
  Counter used_share;  // The bits of the share of its bound that an element must have used.
  Counter most_used;   // Ranks by that share, then by earliest position.

  static constexpr int position_bits = 40;
  static constexpr Counter position_mask = (Counter{1} << position_bits) - 1;
  // As row * columns + column.
  std::int64_t worst_position() const { return static_cast<std::int64_t>(~worst & position_mask); }

  std::int64_t most_used_position() const {
    return most_used == 0 ? 0 : static_cast<std::int64_t>(~most_used & position_mask);
  }

  // Two ways in which bounds can be too wide for a pass to mean much.
  bool is_often_unbounded() const { return counts[unbounded] * 10 > counts[judged]; }
  bool lets_zero_pass() const {
    return counts[nonzero] > 0 && counts[zero_passes] * 4 >= counts[nonzero] * 3;
  }
  bool is_undecided() const { return is_often_unbounded() || lets_zero_pass(); }
};

// Which of a window's bounds are stated, as WarpcheckOracleCall::emit_with_zeros has it.
struct Marks {
  const std::uint32_t* words = nullptr;
  std::int64_t per_row = 0;
  const std::uint8_t* zeros = nullptr;
};

// `poison` is the byte that the output was filled with. The bounds, their marks and the tally are
// on the device.
void judge(const Executor& executor, const DLTensor& output, const WarpcheckWindow& window,
           const WarpcheckBound* bounds, const Contract& contract, std::uint8_t poison,
           Tally* tally, Marks marks = {});

}  // namespace warpcheck
