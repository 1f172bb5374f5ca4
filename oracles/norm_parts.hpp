// What the four norm operations share: their variations, and the statistics as derived inputs.
#pragma once

#include <string>

#include "oracles/rows.hpp"

namespace warpcheck::norm_parts {

// The signature's entry.
inline const std::string variations = R"("variations": {
    "dtypes": {"gamma": {"values": "floats", "like": "x"}, "rsigma": "floats"},
    "attrs": {"residual": [false, true], "gamma_offset": {"values": [0, 1]}}})";

// Adding zero is no step at all.
struct PlusUnlessZero {
  WARPCHECK_PORTABLE Bounded operator()(const Bounded& a, const Bounded& b) const {
    return b.is_zero() ? a : a + b;
  }
};

// Some kernels normalise the sum that they stored, and others the one that they still hold.
struct SumStoredOrHeld {
  Dtype dtype;

  WARPCHECK_PORTABLE Bounded operator()(const Bounded& x, const Bounded& residual) const {
    if (residual.is_zero()) return x;
    const Bounded held = x + residual;
    return Either{}(held, round_to(held, dtype));
  }
};

// What a forward pass normalises: x, or x + residual, which is then stated as `sum`.
inline auto input(const Rows& rows) {
  const auto x = rows.matrix("x");
  const auto residual = rows.matrix("residual");
  rows.expect("sum", x + residual);
  return x.binaryExpr(residual, SumStoredOrHeld{rows.dtype("x")});
}

inline auto gain(const Rows& rows) {
  const double offset = round_to(rows.number("gamma_offset", 0), format_of(Dtype::f32), true);
  return rows.per_column("gamma").binaryExpr(rows.constant(offset), PlusUnlessZero{});
}

// With the gradient that reaches x through `sum`, if there is one.
template <typename Array>
void expect_dx(const Rows& rows, const Array& dx) {
  rows.expect("dx", dx.binaryExpr(rows.matrix("dsum"), PlusUnlessZero{}));
}

// An element; or its square, about the mean where there are sums.
struct Moment {
  detail::Plane x;
  double width;
  bool is_second;
  const PlainSum* sums;

  WARPCHECK_PORTABLE PlainSum operator()(std::int64_t row, std::int64_t column) const {
    double element = x.load(row, column);
    if (sums != nullptr) element -= sums[row].value / width;
    return {is_second ? element * element : element};
  }
};

struct StoreStatistics {
  TensorView<2> mean, rsigma;
  std::int64_t first_row;
  const PlainSum* sums;
  const PlainSum* squares;
  double width, eps;

  WARPCHECK_PORTABLE void operator()(std::int64_t row) const {
    if (sums != nullptr) mean.store(first_row + row, 0, sums[row].value / width);
    rsigma.store(first_row + row, 0, 1 / sqrt(squares[row].value / width + eps));
  }
};

// Writes rsigma, and the mean if there is one. It is all IEEE float64 in a fixed order, so every
// device agrees.
inline void derive(const Rows& rows) {
  const WarpcheckWindow& window = rows.window;
  const detail::Plane x(rows.view<2>("x"), window.row, 0);
  const auto width = static_cast<double>(window.columns);
  const auto sum_up = [&](bool is_second, const PlainSum* sums) {
    return rows.reduce<PlainSum>(Moment{x, width, is_second, sums}, window.rows, window.columns,
                                 true, Order::fixed);
  };
  const PlainSum* sums = rows.has("mean") ? sum_up(false, nullptr) : nullptr;
  rows.for_each(window.rows,
                StoreStatistics{rows.view<2>("mean"), rows.view<2>("rsigma"), window.row, sums,
                                sum_up(true, sums), width, rows.number("eps")});
}

}  // namespace warpcheck::norm_parts
