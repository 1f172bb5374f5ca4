// Softmax and its gradient over the rows of a window. The row's maximum is subtracted, at once or
// online, before or after the multiplication by log2(e).
#pragma once

#include "oracles/rows/rows.hpp"
#include "oracles/rules/exponential.hpp"

namespace warpcheck {
namespace detail {

// What the first pass learns of a row.
struct Logits {
  double high = -infinity;
  double low = infinity;      // Of those that are not masked.
  double quantum = infinity;  // Divides each of them; 0 if one is inexact.
  double nonzero = 0;
  double spoiled = 0;  // The count of NaN and +infinity, each of which makes the row NaN.

  WARPCHECK_PORTABLE void add(Bounded x) {
    if (x.value == -infinity) return;
    if (!is_finite(x.value)) return add(Logits{.spoiled = 1});
    add(Logits{x.value, x.value, x.error == 0 ? quantum_of(x.value) : 0, x.is_zero() ? 0.0 : 1.0});
  }

  WARPCHECK_PORTABLE void add(const Logits& other) {
    high = fmax(high, other.high);
    low = fmin(low, other.low);
    quantum = fmin(quantum, other.quantum);
    nonzero += other.nonzero;
    spoiled += other.spoiled;
  }
};

// exp(x - high).
template <typename Array>
struct Numerators {
  Array x;
  const Logits* rows;

  WARPCHECK_PORTABLE Bounded operator()(Eigen::Index r, Eigen::Index c) const {
    const Arithmetic& rules = arithmetic();
    const Logits& row = rows[r];
    const Bounded logit = x.coeff(r, c);
    if (row.spoiled > 0) return {not_a_number, 0};
    if (logit.value == -infinity) return {0, 0};
    // 1.45 is above log2(e).
    if (fabs(row.high) * 1.45 > rules.step.largest) return Bounded::unbounded();
    const double difference = logit.value - row.high;
    // Multiplied by log2(e) first, both are rounded at their own size. Equal ones round alike.
    const double folded =
        difference == 0 && row.quantum > 0 ? 0 : 2 * fmax(logit.reach(), fabs(row.high));
    const Bounded term =
        exponential({difference, logit.error + rules.step.unit * (folded - difference)});
    // It may be taken about a tile's maximum, and brought to the row's by a second exponential.
    return term.is_unbounded() ? term : inexact(term, rules.function_error + rules.step.unit);
  }
};

// The maximum's own term is 1. An addition is off by no more than its smaller operand, so a term
// far below one unit costs its own size and is not counted.
struct Denominator {
  Sum sum;

  WARPCHECK_PORTABLE void add(Bounded term) {
    if (!(term.reach() < arithmetic().accumulator.unit / 4)) return sum.add(term);
    sum.value += term.value;
    sum.error += term.error + 2 * term.reach();
  }
  WARPCHECK_PORTABLE void add(const Denominator& other) { sum.add(other.sum); }
  WARPCHECK_PORTABLE void add_error(double more) { sum.add_error(more); }
};

struct InverseDenominators {
  const Denominator* sums;
  const Logits* rows;

  WARPCHECK_PORTABLE Bounded operator()(Eigen::Index r, Eigen::Index) const {
    const Arithmetic& rules = arithmetic();
    const Logits& row = rows[r];
    Sum sum = sums[r].sum;
    if (sum.count > 1) {
      // Online, the sum is multiplied by an exponential whenever the maximum rises. It can rise
      // once for each different value, and those that count lie within log(4 / 2^-24) < 19 of the
      // top.
      const double values = fmin(row.nonzero, fmin(row.high - row.low, 19.0) / row.quantum);
      const double rises = fmin(values, fmin(sum.count - 1, charged_additions(rules)));
      const double each = rules.function_error - rules.narrowing + rules.accumulator.unit;
      sum.error += expm1(rises * each) * sum.magnitude;
    }
    return reciprocal(total(sum));
  }
};

struct Probabilities {
  Kept<Bounded> numerators;
  KeptPerRow<Bounded> inverses;
  const Logits* rows;
  Bounded wholly_masked;

  WARPCHECK_PORTABLE Bounded operator()(Eigen::Index r, Eigen::Index c) const {
    if (rows[r].high == -infinity && rows[r].spoiled == 0) return wholly_masked;
    return numerators(r, c) * inverses(r, c);
  }
};

// The first of a row's largest probabilities.
struct Likeliest {
  double y = -1;
  std::int64_t column = 0;
  double largest_dy = 0;  // Of the whole row.

  WARPCHECK_PORTABLE void add(const Likeliest& other) {
    const double largest = fmax(largest_dy, other.largest_dy);
    if (other.y > y || (other.y == y && other.column < column)) *this = other;
    largest_dy = largest;
  }
};

// Each element as a Likeliest, for Evaluation::reduce to choose among.
template <typename Result, typename Upstream>
struct Candidates {
  Result y;
  Upstream dy;

  WARPCHECK_PORTABLE Likeliest operator()(std::int64_t r, std::int64_t c) const {
    return {y.coeff(r, c).value, c, dy.coeff(r, c).reach()};
  }
};

// At a row's likeliest element k, dy and the sum of y dy cancel as y nears 1. A careful kernel
// avoids that by taking y_k times the sum of y (dy_k - dy) there, which is the same gradient, since
// the probabilities add up to 1. Stored ones only nearly do, and this sum has a term for each.
template <typename Result, typename Upstream>
struct GradientOfLikeliest {
  Result y;
  Upstream dy;
  const Likeliest* likeliest;
  const Sum* of_y;
  const Sum* of_products;

  WARPCHECK_PORTABLE Bounded operator()(Eigen::Index r, Eigen::Index) const {
    const Arithmetic& rules = arithmetic();
    const Bounded own = dy.coeff(r, likeliest[r].column);
    const Sum& ones = of_y[r];
    const Sum& products = of_products[r];
    if (own.is_zero()) return y.coeff(r, likeliest[r].column) * -total(products);
    const double value = own.value * ones.value - products.value;
    if (!is_finite(value)) return is_nan(products.value) ? Bounded(value, 0) : Bounded::unbounded();
    // A difference may overflow where no product does.
    if (own.reach() + likeliest[r].largest_dy > rules.step.largest) return Bounded::unbounded();
    const double magnitude = own.reach() * ones.magnitude + products.magnitude;
    // Each term has a difference and a product. No yardstick is measured for this sum.
    const double roundings =
        2 * rules.step.unit + (rules.measures_noise ? ones.count * rules.accumulator.unit : 0);
    const double error = own.reach() * ones.error + own.error * ones.magnitude + products.error +
                         roundings * magnitude + ones.count * rules.step.underflow;
    return y.coeff(r, likeliest[r].column) * total(Sum{value, magnitude, error, ones.count, 0});
  }
};

template <typename Array>
struct EitherAtLikeliest {
  Array usual;
  KeptPerRow<Bounded> other;
  const Likeliest* likeliest;

  WARPCHECK_PORTABLE Bounded operator()(Eigen::Index r, Eigen::Index c) const {
    const Bounded dx = usual.coeff(r, c);
    return c == likeliest[r].column ? Either{}(dx, other(r, c)) : dx;
  }
};

}  // namespace detail

// exp(x) / sum of exp(x). A row that is all -infinity has no softmax, and gets `wholly_masked`.
template <typename Array>
auto softmax(const Rows& rows, const Array& x, Bounded wholly_masked = Bounded::unbounded()) {
  const auto* logits = rows.reduce_rows<detail::Logits>(x);
  const auto numerators = rows.keep(rows.array(detail::Numerators<Array>{x, logits}));
  const auto* sums = rows.sum_rows<detail::Denominator>(numerators, Summation::rescaled);
  const auto inverses = rows.keep_per_row(rows.array(detail::InverseDenominators{sums, logits}));
  return rows.array(
      detail::Probabilities{numerators.functor(), inverses.functor(), logits, wholly_masked});
}

// dx = y (dy - sum(y dy)), or that multiplied out.
template <typename Result, typename Upstream>
auto softmax_gradient(const Rows& rows, const Result& result, const Upstream& upstream) {
  const auto y = bounded(result);
  const auto dy = bounded(upstream);
  const auto products = rows.bounded_sum(y * dy);
  const auto mean = rows.keep_per_row(total(products));
  const auto usual = bounded(y * (dy - mean)).binaryExpr(y * dy - y * mean, Either{});

  const auto* likeliest =
      rows.reduce<detail::Likeliest>(detail::Candidates<decltype(y), decltype(dy)>{y, dy},
                                     rows.window.rows, rows.window.columns, true);
  const auto other =
      rows.keep_per_row(rows.array(detail::GradientOfLikeliest<decltype(y), decltype(dy)>{
          y, dy, likeliest, rows.reduce_rows<Sum>(y), products.functor().data}));
  return rows.array(detail::EitherAtLikeliest<decltype(usual)>{usual, other.functor(), likeliest});
}

}  // namespace warpcheck
