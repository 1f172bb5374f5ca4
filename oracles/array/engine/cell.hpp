// The element of an Array, and the rules for adding and multiplying such elements.
//
// A reference fixes one order of its additions and multiplications, and a kernel may take any
// other: it may multiply out, fold a scale or move a sum. So a cell does not round after each step.
// It counts the terms and factors since the last non-linear step, and keeps the size of those
// terms. Only when something else reads it does `closed` charge the roundings of the worst order,
// all at that size.
#pragma once

#include "oracles/rules/sum.hpp"

namespace warpcheck::engine {

struct Cell {
  double value = 0;
  double error = 0;          // What its factors brought with them. Infinite if it is unbounded.
  double size = 0;           // The sum of the finite terms' largest magnitudes.
  float terms = 0;           // That are not zero.
  float factors = 0;         // In the longest term, apart from 1 and -1.
  float growth = 1;          // No partial product is larger, in any order.
  float quantum = 0x1p127F;  // A power of two that divides every term; 0 if one is inexact.

  WARPCHECK_PORTABLE double reach() const { return fabs(value) + error; }
  WARPCHECK_PORTABLE bool has_pending_steps() const { return terms > 1 || factors > 1; }
};

WARPCHECK_PORTABLE float as_quantum(double quantum) {
  return static_cast<float>(lesser_size(quantum, 0x1p127));
}

// A cell with nothing pending. `size` may keep that of the terms that it came from.
WARPCHECK_PORTABLE Cell cell_of(Bounded x, double size = 0) {
  if (x.is_zero() && size == 0) return {};
  if (!is_finite(x.reach())) return {x.value, x.error, 0, 1, 1, 1, 0};
  size = greater_size(size, x.reach());
  return {x.value,
          x.error,
          size,
          1,
          size == 1 && fabs(x.value) == 1 ? 0.0F : 1.0F,
          static_cast<float>(greater_size(size, 1)),
          x.error == 0 ? as_quantum(quantum_of(x.value)) : 0};
}

WARPCHECK_PORTABLE Cell exact_cell(double value) { return cell_of({value, 0}); }

// Whether no order rounds at all. Every partial result is a multiple of its own quantum, and no
// more times that than the whole is.
WARPCHECK_PORTABLE bool is_exact(const Cell& cell) {
  const Arithmetic& rules = arithmetic();
  const double unit = greater_size(rules.step.unit, cell.terms > 1 ? rules.accumulator.unit : 0);
  const double least = greater_size(rules.step.smallest_normal, rules.accumulator.smallest_normal);
  return cell.error == 0 && cell.size * unit < cell.quantum &&
         cell.quantum >= least * (cell.factors > 2 ? cell.growth : 1);
}

// How many of a sum's additions are charged, each at the size of all its terms. A bound charges
// every one. A yardstick charges what a running sum is likely to lose:
//
// - Where the terms share a sign, the partial sums grow steadily and may all round one way.
// - Otherwise roundings add up as the root of their number. Slowly changing terms round alike for
//   runs of about n^2 u, which multiplies that number.
WARPCHECK_PORTABLE double charged_terms(double terms, double value, double size) {
  if (!arithmetic().estimates_noise || !(size > 0)) return terms;
  const double run = 1 + terms * terms * arithmetic().accumulator.unit;
  return fmin(terms, 2 + sqrt(terms * run) + terms * fabs(value) / size / 2);
}

WARPCHECK_OUT_OF_LINE Bounded close_pending(Cell cell) {
  const Arithmetic& rules = arithmetic();
  const Rounding& step = rules.step;
  if (is_nan(cell.value)) return {cell.value, 0};
  if (cell.error == infinity || cell.growth > step.largest || cell.size > step.largest)
    return Bounded::unbounded();
  // Beside an infinite term too: the others may overflow the other way, which gives NaN.
  if (cell.terms > 1 && greater_size(cell.growth, cell.size) > rules.accumulator.largest)
    return Bounded::unbounded();
  // A small factor that the terms share may be left until they have been added up.
  if (cell.factors > 1 && static_cast<double>(cell.growth) * cell.terms > 0x1p128 &&
      step.largest < 0x1p128) {
    return Bounded::unbounded();
  }
  if (!is_finite(cell.value)) return {cell.value, 0};
  if (cell.terms == 0) return {0, 0};
  if (is_exact(cell) && cell.size <= rules.accumulator.largest) return {cell.value, 0};
  // One addition has only one order, so it rounds at the size of its result.
  if (cell.terms == 2 && cell.factors <= 1 && rules.accumulator.unit <= 0x1p-24)
    return rounded({cell.value, cell.error});

  const double multiplications = cell.factors > 1 ? cell.factors - 1 : 0;
  // A step narrower than fp32 also rounds a factor on its way in.
  const double roundings = multiplications + (multiplications > 0 && step.unit > 0x1p-24 ? 1 : 0);
  // (1 + u)^n - 1 <= n u (1 + n u) while n u <= 1.
  const double relative = roundings * step.unit * (1 + roundings * step.unit);
  if (relative > 2) return Bounded::unbounded();
  // What a partial result loses to underflow is multiplied by the remaining factors. Where nothing
  // can underflow, this is below one rounding anyway.
  const double lost = step.underflow + (cell.terms > 1 ? 2 * rules.accumulator.underflow : 0);
  const double magnified = cell.factors == 2 && cell.terms == 1 ? 1 : cell.growth;
  const double underflow = cell.terms * multiplications * lost * magnified;
  const Sum sum{cell.value, cell.size * (1 + relative),
                cell.error + relative * cell.size + underflow * (1 + relative),
                charged_terms(cell.terms, cell.value, cell.size), 0};
  if (cell.terms > 1) return total(sum);
  return sum.magnitude > step.largest ? Bounded::unbounded() : Bounded(sum.value, sum.error);
}

// The bound of what a kernel holds once it has taken the pending steps.
WARPCHECK_PORTABLE Bounded closed(const Cell& cell) {
  return cell.has_pending_steps() ? close_pending(cell) : Bounded(cell.value, cell.error);
}

// The same as a cell, for a result that a kernel works out once and uses many times. It keeps its
// size, since what uses it may still be multiplied out.
WARPCHECK_PORTABLE Cell settled(const Cell& cell) {
  return cell.has_pending_steps() ? cell_of(close_pending(cell), cell.size) : cell;
}

// A term on its way into a sum. A narrow accumulator rounds even a lone one, so there it counts
// twice. A contract's longest chain holds for each sum by itself, so there one sum does not join
// another.
WARPCHECK_PORTABLE Cell as_term(Cell cell) {
  // For a yardstick, neither does one whose terms cancel: they leave a longer sum no likelier to
  // drift.
  const bool cancels = arithmetic().estimates_noise && 4 * fabs(cell.value) < cell.size;
  if ((arithmetic().longest_chain < infinity || cancels) && cell.terms > 1) cell = settled(cell);
  if (arithmetic().accumulator.unit > 0x1p-24 && cell.terms == 1) cell.terms = 2;
  return cell;
}

// The terms of both, as one sum in the accumulator.
WARPCHECK_PORTABLE Cell joined(const Cell& a, const Cell& b) {
  // Infinite products of both signs give NaN, but a kernel that factors the infinity out keeps it.
  if (a.factors + b.factors > 2 && fabs(a.value) == infinity && a.value == -b.value)
    return cell_of(Bounded::unbounded());
  return {a.value + b.value,          a.error + b.error,           a.size + b.size,
          a.terms + b.terms,          fmaxf(a.factors, b.factors), fmaxf(a.growth, b.growth),
          fminf(a.quantum, b.quantum)};
}

WARPCHECK_PORTABLE Cell operator+(const Cell& a, const Cell& b) {
  Cell sum = joined(a, b);
  // Where intermediates are narrower than the accumulator, a sum so far may be rounded to one.
  const Arithmetic& rules = arithmetic();
  if (rules.step.unit > rules.accumulator.unit && a.terms > 0 && b.terms > 0 && !is_exact(sum)) {
    const int partial_sums = (a.terms > 1 ? 1 : 0) + (b.terms > 1 ? 1 : 0);
    const double added = partial_sums * (rules.step.unit * sum.size + rules.step.underflow);
    sum.error += added;
    sum.size += added;
  }
  return sum;
}

WARPCHECK_PORTABLE Cell operator-(Cell cell) {
  cell.value = -cell.value;
  return cell;
}

// Where a factor is not finite. Times zero that is NaN, but a kernel may also skip a term of which
// it knows a factor to be zero, as attention does with masked keys.
WARPCHECK_PORTABLE Bounded non_finite_product(Bounded a, Bounded b) {
  const double least = arithmetic().flushed_below;
  const auto may_vanish = [&](Bounded x) { return is_finite(x.value) && x.least() <= least; };
  if (may_vanish(a) || may_vanish(b)) return Bounded::unbounded();
  return {a.value * b.value, 0};
}

// Two sums that multiply out to more terms than this are worked out first.
inline constexpr float most_multiplied_out = 16;

WARPCHECK_PORTABLE Cell operator*(Cell a, Cell b) {
  if (!is_finite(a.reach()) || !is_finite(b.reach())) {
    // Some order of the finite factors may underflow to zero, which a size of 0 hides.
    const bool is_regrouped =
        a.factors + b.factors > 2 && (a.size != 0 || b.size != 0) &&
        a.size + b.size < arithmetic().step.smallest_normal * a.growth * b.growth;
    // Multiplied out, terms of both signs give infinities of both signs.
    const auto cancels = [](const Cell& of) {
      return of.terms > 1 && fabs(of.value) < of.size * (1 - 0x1p-20);
    };
    const bool has_infinity = fabs(a.value) == infinity || fabs(b.value) == infinity;
    if (has_infinity && (cancels(a) || cancels(b))) return cell_of(Bounded::unbounded());
    Cell product =
        cell_of(is_regrouped ? Bounded::unbounded() : non_finite_product(closed(a), closed(b)));
    if (fabs(product.value) == infinity) product.factors = 2;
    return product;
  }
  if (a.terms > 1 && b.terms > 1 && a.terms * b.terms > most_multiplied_out) {
    a = settled(a);
    b = settled(b);
    if (a.error == infinity || b.error == infinity) return cell_of(Bounded::unbounded());
  }
  const auto factors_of = [](const Cell& of) { return fmaxf(of.factors, of.terms > 1 ? 1 : 0); };
  const auto growth_of = [](const Cell& of) { return greater_size(of.growth, of.size); };
  const float terms = a.terms * b.terms;
  // A sum may be worked out before it meets a zero, and overflow. That gives NaN.
  const auto may_overflow = [](const Cell& of) {
    const Arithmetic& rules = arithmetic();
    return of.terms > 1 && of.size > lesser_size(rules.step.largest, rules.accumulator.largest);
  };
  if (terms == 0 && (may_overflow(a) || may_overflow(b))) return cell_of(Bounded::unbounded());
  return {a.value * b.value,
          a.error * b.reach() + fabs(a.value) * b.error,
          a.size * b.size,
          terms,
          factors_of(a) + factors_of(b),
          static_cast<float>(growth_of(a) * growth_of(b)),
          terms == 0 ? Cell().quantum : as_quantum(static_cast<double>(a.quantum) * b.quantum)};
}

// Integers are exact as far as a double holds them.
WARPCHECK_PORTABLE Cell whole_cell(double value, double error = 0) {
  return cell_of(fabs(value) + error >= 0x1p53 ? Bounded::unbounded() : Bounded(value, error));
}

}  // namespace warpcheck::engine
