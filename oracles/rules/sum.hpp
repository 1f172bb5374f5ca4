// Bounds a sum whose terms a kernel may add in any order, with any scale applied inside or outside
// the sum.
//
// A Sum holds only what no order changes, so adding a term charges no rounding. total() finishes
// it, and charges the additions of the worst order all at once.
#pragma once

#include "oracles/rules/product.hpp"

namespace warpcheck {

// The largest power of two that divides a finite value; infinite for zero.
WARPCHECK_PORTABLE double quantum_of(double value) {
  if (value == 0) return infinity;
  const auto bits = reinterpret_bits<std::uint64_t>(fabs(value));
  // Unless it is a power of two itself, that is the weight of the lowest set bit of its fraction.
  if (bits << 12 == 0) return fabs(value);
  return fabs(value) - reinterpret_bits<double>(bits & (bits - 1));
}

struct Sum {
  double value = 0;
  double magnitude = 0;       // The sum of the finite terms' largest sizes.
  double error = 0;           // What the terms bring with them.
  double count = 0;           // Of the terms that are not zero.
  double quantum = infinity;  // Divides every term; 0 if one is inexact.

  WARPCHECK_PORTABLE void add(Bounded term) {
    if (term.is_zero()) return;
    value += term.value;
    error += term.error;
    if (!is_finite(term.reach())) return;
    magnitude += term.reach();
    count += 1;
    quantum = term.error == 0 ? lesser_size(quantum, quantum_of(term.value)) : 0;
  }

  WARPCHECK_PORTABLE void add(const Sum& other) {
    value += other.value;
    magnitude += other.magnitude;
    error += other.error;
    count += other.count;
    quantum = lesser_size(quantum, other.quantum);
  }

  WARPCHECK_PORTABLE void add_error(double more) { error += more; }

  // Whether no order of adding rounds at all. Every partial sum is a multiple of the quantum and no
  // larger than the magnitude, so the format holds it if their ratio fits in its significand.
  WARPCHECK_PORTABLE bool is_exact_in(const Rounding& format) const {
    return magnitude * 2 * format.unit < quantum && quantum >= format.smallest_normal;
  }
};

// Unbounded if a kernel that holds the sum `factor` times larger would overflow.
WARPCHECK_PORTABLE Sum with_headroom(Sum sum, double factor) {
  const Arithmetic& rules = arithmetic();
  const double peak = sum.magnitude * factor * (1 + sum.count * rules.accumulator.unit);
  if (peak > rules.accumulator.largest) sum.error = infinity;
  return sum;
}

// The bound of the finished sum.
WARPCHECK_PORTABLE Bounded total(Sum sum) {
  const Arithmetic& rules = arithmetic();
  const Rounding& format = rules.accumulator;
  if (is_nan(sum.value)) return {sum.value, 0};
  if (with_headroom(sum, 1).error == infinity) return Bounded::unbounded();
  if (!is_finite(sum.value)) return {sum.value, 0};
  if (!sum.is_exact_in(format)) {
    // n terms in any order are off by at most (n - 1) u of their magnitude (Jeannerod and Rump,
    // 2013). A chain of d additions is off by d u / (1 - d u). Terms are rounded once more on
    // their way into a narrower accumulator.
    const double entry = format.unit > 0x1p-24 ? 1 : 0;
    const double chain = (charged_additions(rules) + entry) * format.unit;
    const double any_order = (sum.count - 1 + entry) * format.unit * (1 + entry * format.unit);
    const double relative = chain < 0.5 ? fmin(any_order, chain / (1 - chain)) : any_order;
    const bool underflows = entry != 0 || rules.flushed_below > 0;
    // The last term covers the oracle's own float64 additions, 2^-29 as large.
    sum.error += relative * sum.magnitude + (underflows ? 2 * sum.count * format.underflow : 0) +
                 (sum.count - 1) * 0x1p-53 * sum.magnitude;
  }
  const Bounded result(sum.value, sum.error);
  return rules.step.unit > format.unit ? rounded(result) : result;
}

// What a finished sum may have lost near zero. Additions of subnormals are exact, so it takes a
// flush or a narrow accumulator, which costs each term and each addition one underflow, or a
// narrower intermediate, which costs one in all.
WARPCHECK_PORTABLE double lost_to_underflow(const Sum& sum) {
  const Arithmetic& rules = arithmetic();
  const Rounding& format = rules.accumulator;
  const bool on_the_way =
      (format.unit > 0x1p-24 || rules.flushed_below > 0) && sum.quantum < format.smallest_normal;
  const bool at_the_end =
      rules.step.underflow > format.underflow && sum.quantum < rules.step.smallest_normal;
  return (on_the_way ? 2 * sum.count * format.underflow : 0) +
         (at_the_end ? rules.step.underflow : 0);
}

// A kernel may scale each term or the finished sum, and the result allows both.
WARPCHECK_PORTABLE Sum operator*(Sum sum, Bounded scale) {
  if (scale.value == 1 && scale.error == 0) return sum;
  const Rounding& step = arithmetic().step;
  const double reach = scale.reach();
  if (is_nan(scale.value) || is_nan(sum.value)) return {not_a_number};
  sum = with_headroom(sum, 1);
  // The intermediates' range may be less than the accumulator's. It must hold the finished sum for
  // a scale outside, and each scaled term for a scale inside.
  if (2 * sum.magnitude > step.largest && total(sum).is_unbounded()) sum.error = infinity;
  if (reach > 1 && sum.magnitude * reach > step.largest) sum.error = infinity;
  // total() allows for underflow at the scaled size, and a scale outside multiplies it.
  if (reach > 1) sum.error += lost_to_underflow(sum);
  if (!is_finite(reach) || sum.error == infinity || (!is_finite(sum.value) && scale.least() == 0)) {
    return {0, 0, infinity};
  }
  const bool is_exact = scale.is_power_of_two();
  const double quantum = is_exact ? sum.quantum * reach : 0;
  const double added = (is_exact ? 0 : sum.magnitude * step.unit * reach) +
                       (quantum < step.smallest_normal ? sum.count * step.underflow : 0);
  return {sum.value * scale.value, sum.magnitude * reach + added,
          sum.error * reach + sum.magnitude * scale.error + added, sum.count,
          sum.count == 0 ? infinity : quantum};
}

// Several scales, multiplied together first or applied in turn, as in sum * a * b.
WARPCHECK_PORTABLE Sum operator*(Sum sum, const Product& scales) {
  if (scales.is_one()) return sum;
  Sum scaled = sum * scales.in_turn();
  if (scales.factors() <= 1) return scaled;
  // On the way, a sum that is not zero lies between quantum * shrinkage and magnitude * growth.
  const Rounding& step = arithmetic().step;
  if (sum.quantum * scales.shrinkage() < step.smallest_normal) {
    scaled.error += (scales.factors() - 1) * step.underflow * scales.growth();
  }
  if (with_headroom(sum, scales.growth()).error == infinity) scaled.error = infinity;
  return scaled;
}

template <int Count>
WARPCHECK_PORTABLE Sum operator*(Sum sum, const Factors<Count>& scales) {
  return sum * Product(scales);
}

WARPCHECK_PORTABLE Sum operator+(Sum sum, Bounded term) {
  if (!term.is_zero() && arithmetic().step.unit > arithmetic().accumulator.unit) {
    // The sum so far is an intermediate, which may be rounded before the term joins it.
    const double error = total(sum).error;
    if (error > 0) sum = {sum.value, sum.magnitude, error, sum.count, 0};
  }
  // The term may start the sum, and what that costs has not been measured.
  if (arithmetic().measures_noise && is_finite(term.reach()))
    sum.error += sum.count * arithmetic().accumulator.unit * term.reach();
  sum.add(term);
  return sum;
}

}  // namespace warpcheck
