// The yardstick of a matrix product's elements: a running sum's error, with what a tensor core and
// TF32 add to it.
#pragma once

#include <span>
#include <vector>

#include "oracles/matmul/operand.hpp"
#include "oracles/rows/evaluation.hpp"
#include "oracles/rules/tensor_core.hpp"
#include "oracles/rules/yardstick.hpp"

namespace warpcheck::detail {

// Of an element that lies outside the sample.
inline constexpr double not_measured = -1;

// A tensor core truncates, so its errors do not cancel by chance. Each step cuts the running sum
// towards zero, and each product too, where only opposite signs cancel. `squares` is the sum of the
// squared products, as large as the core takes them to be.
inline double truncation_error(std::span<const double> products, double squares,
                               const TensorCore& core) {
  const auto depth = static_cast<double>(products.size());
  const double run = core.promotion > 0 ? std::min(core.promotion, depth) : depth;
  double partial = 0, partials = 0, signs = 0, most_signs = 0, in_run = 0;
  for (const double product : products) {
    partials += std::abs(partial += product);
    signs += product > 0 ? 1 : product < 0 ? -1 : 0;
    most_signs = std::max(most_signs, std::abs(signs));
    if (++in_run == run) partial = in_run = 0;
  }
  // Another split of the sum has other partial sums, which are at least as large as chance makes.
  const double usual_partial = std::max(partials / depth, std::sqrt(squares * run / depth) / 2);
  const double unit = power_of_two(-static_cast<int>(core.bits));
  const double of_sums = std::ceil(depth / core.block) * std::max(unit, 0x1p-23);
  const double of_products = (most_signs + std::sqrt(depth)) * unit;
  // A cut takes 0.36 of its most on average, and twice that where every cut is alike.
  return 0.5 * (of_sums + of_products) * usual_partial;
}

// What cutting the factors to TF32 does to their dot product, which no order changes. Hardware
// truncates them, and libraries round them first.
inline double tf32_error(std::span<const double> a, std::span<const double> b, double squares) {
  const auto truncated = [](double factor) {
    return reinterpret_bits<double>(reinterpret_bits<std::uint64_t>(factor) & ~0ULL << 42);
  };
  const auto nearest = [](double factor) { return round_to(factor, {11, -126, 0x1p128}, false); };
  double by_truncating = 0, by_rounding = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    by_truncating += truncated(a[k]) * truncated(b[k]) - a[k] * b[k];
    by_rounding += nearest(a[k]) * nearest(b[k]) - a[k] * b[k];
  }
  // The last term is for kernels that treat the two factors differently.
  return std::abs(by_truncating) + std::abs(by_rounding) + 0x1p-11 * std::sqrt(squares);
}

struct CopyVectors {
  Operand operand;
  std::int64_t first, depth;
  double* elements;

  WARPCHECK_PORTABLE void operator()(std::int64_t index) const {
    const Division at = divide(index, depth);
    elements[index] = operand.load(first + at.quotient, at.remainder);
  }
};

inline std::vector<double> download_vectors(const Evaluation& evaluation, const Operand& operand,
                                            std::int64_t first, std::int64_t count,
                                            std::int64_t depth) {
  auto* elements = evaluation.allocate<double>(count * depth);
  evaluation.executor.for_each(count * depth, CopyVectors{operand, first, depth, elements});
  std::vector<double> vectors = evaluation.download(elements, count * depth);
  evaluation.release(elements);
  return vectors;
}

// One for each element of the product, row by row, on the device. Only the sample's columns are
// measured.
inline const double* product_yardsticks(const Evaluation& evaluation, const Operand& a,
                                        const Operand& b, std::int64_t depth) {
  const WarpcheckWindow& sample = evaluation.sample()->window;
  const std::int64_t first = std::clamp<std::int64_t>(sample.column - b.first_vector, 0, b.vectors);
  const std::int64_t end =
      std::clamp(sample.column + sample.columns - b.first_vector, first, b.vectors);
  const std::vector<double> rows = download_vectors(evaluation, a, 0, a.vectors, depth);
  const std::vector<double> columns = download_vectors(evaluation, b, first, end - first, depth);
  const TensorCore core = TensorCore::usual_for(evaluation.contract(), a.dtype);

  std::vector<double> yardsticks(a.vectors * b.vectors, not_measured);
  std::vector<double> products(depth);
  for (std::int64_t r = 0; r < a.vectors && depth > 0; ++r) {
    for (std::int64_t c = first; c < end; ++c) {
      const auto row = std::span(rows).subspan(r * depth, depth);
      const auto column = std::span(columns).subspan((c - first) * depth, depth);
      double squares = 0;
      for (std::int64_t k = 0; k < depth; ++k) {
        products[k] = row[k] * column[k];
        const double size = double{a.term(static_cast<float>(row[k]), of_sizes)} *
                            b.term(static_cast<float>(column[k]), of_sizes);
        squares += size * size;
      }
      // A tensor core's own errors are the larger part.
      const bool skips_sum = evaluation.sample()->is_rough && core.bits > 0;
      double error = skips_sum ? 0 : yardstick_of(products);
      if (core.bits > 0) error += truncation_error(products, squares, core);
      if (evaluation.contract().tf32) error += tf32_error(row, column, squares);
      if (is_finite(error)) yardsticks[r * b.vectors + c] = error;
    }
  }
  return evaluation.upload(yardsticks);
}

}  // namespace warpcheck::detail
