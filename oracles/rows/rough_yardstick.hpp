// A figure that is never above a sum's yardstick (oracles/rules/yardstick.hpp), and that the device
// works out by itself. It has only what chance adds to the error, at a partial sum that is surely
// reached. Most kernels' errors are small even beside it.
#pragma once

#include "oracles/rows/evaluation.hpp"
#include "oracles/rules/bounded.hpp"

namespace warpcheck::detail {

struct Moments {
  double sum = 0, squares = 0, magnitude = 0;

  WARPCHECK_PORTABLE void add(const Moments& other) {
    sum += other.sum;
    squares += other.squares;
    magnitude += other.magnitude;
  }

  // At most the terms' `largest_partial`, and 0 where they have no yardstick.
  WARPCHECK_PORTABLE double peak() const {
    const double least = fmin(magnitude, fmax(fabs(sum), 4 * sqrt(squares)));
    return is_finite(magnitude) && least > 0x1p-900 ? least : 0;
  }
};

// The Moments of one term. Given those of each whole sum, it is first cut to what its addition may
// lose, which is half the spacing at the peak.
struct TermMoments {
  const Bounded* terms;
  std::int64_t sum_stride, term_stride;
  const Moments* of_sums = nullptr;

  WARPCHECK_PORTABLE Moments operator()(std::int64_t sum, std::int64_t i) const {
    double term = terms[sum * sum_stride + i * term_stride].value;
    if (of_sums != nullptr)
      term = fmin(fabs(term), of_sums[sum].peak() * arithmetic().accumulator.unit / 2);
    return {term, term * term, fabs(term)};
  }
};

template <typename Total>
struct AddRoughYardstick {
  const Total* totals;
  const Moments* of_losses;
  Total* results;

  WARPCHECK_PORTABLE void operator()(std::int64_t sum) const {
    results[sum] = totals[sum];
    results[sum].add_error(sqrt(of_losses[sum].squares / 3));
  }
};

// `totals` are those of each row, or of each column, of `terms`, which have the shape of `part`.
template <typename Total>
const Total* with_rough_yardsticks(const Evaluation& evaluation, const Total* totals,
                                   const Bounded* terms, const WarpcheckWindow& part,
                                   bool is_by_rows) {
  const std::int64_t sums = is_by_rows ? part.rows : part.columns;
  const std::int64_t length = is_by_rows ? part.columns : part.rows;
  TermMoments each{terms, is_by_rows ? part.columns : 1, is_by_rows ? 1 : part.columns};
  each.of_sums = evaluation.reduce<Moments>(each, sums, length, true);
  const Moments* of_losses = evaluation.reduce<Moments>(each, sums, length, true);
  Total* results = evaluation.allocate<Total>(sums);
  evaluation.for_each(sums, AddRoughYardstick<Total>{totals, of_losses, results});
  return results;
}

}  // namespace warpcheck::detail
