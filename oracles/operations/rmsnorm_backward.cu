// With z = x rsigma and w = dy gamma: dx = rsigma (w - z mean(w z)), and dgamma = sum of dy z.
#include "oracles/operation.hpp"

namespace warpcheck::rmsnorm_backward {

// Kernels may take rsigma out of the sum, which is then 1 / rsigma times larger.
struct WithoutRsigma {
  WARPCHECK_PORTABLE Sum operator()(const Sum& sum, const Bounded& rsigma) const {
    return with_headroom(sum, 1 / rsigma.least());
  }
};

// Kernels may multiply by rsigma after the subtraction. That rounds even where rsigma w is exact.
struct RoundedOnceMore {
  WARPCHECK_PORTABLE Bounded operator()(const Bounded& dx) const {
    return is_finite(dx.reach()) && !dx.is_zero() ? inexact(dx, arithmetic().step.unit) : dx;
  }
};

void oracle(const Rows& rows) {
  const auto x = rows.matrix("x");
  const auto rsigma = rows.per_row("rsigma");
  const auto w = rows.matrix("dy") * rows.per_column("gamma");
  const Bounded width = static_cast<double>(rows.dim("H"));
  const Bounded per_width = reciprocal(width);
  const auto sum = rows.bounded_sum(w * x * rsigma).binaryExpr(rsigma, WithoutRsigma{});
  const auto mean = rows.keep_per_row(total(sum * per_width));
  const auto sigma = rows.keep_per_row(reciprocal(rsigma));
  // The factors that cancel stand for two other usual forms, with their roundings and their range:
  // rsigma / H (H w - z sum(w z)), and rsigma w - x rsigma^3 mean(w x).
  const auto dx = w * rsigma * width * per_width -
                  x * rsigma * rsigma * mean * rsigma * sigma * width * per_width;
  rows.expect("dx", dx.unaryExpr(RoundedOnceMore{}));
}

void over_all_rows(const Rows& rows) {
  rows.expect_column_sums("dgamma", rows.matrix("dy") * rows.matrix("x") * rows.per_row("rsigma"));
}

struct Squares {
  double sum = 0;

  WARPCHECK_PORTABLE void add(const Squares& other) { sum += other.sum; }
};

struct SquareOf {
  TensorView<2> x;
  std::int64_t first_row;

  WARPCHECK_PORTABLE Squares operator()(std::int64_t row, std::int64_t column) const {
    const double element = x.load(first_row + row, column);
    return {element * element};
  }
};

struct StoreRsigma {
  TensorView<2> rsigma;
  std::int64_t first_row;
  const Squares* squares;
  double width, eps;

  WARPCHECK_PORTABLE void operator()(std::int64_t row) const {
    rsigma.store(first_row + row, 0, 1 / sqrt(squares[row].sum / width + eps));
  }
};

// Squares are exact in float64 and the rest is IEEE in a fixed order, so every device agrees.
void derive(const Rows& rows) {
  const WarpcheckWindow& window = rows.window;
  const auto* squares = rows.reduce<Squares>(SquareOf{rows.view<2>("x"), window.row}, window.rows,
                                             window.columns, true, Order::fixed);
  rows.for_each(window.rows, StoreRsigma{rows.view<2>("rsigma"), window.row, squares,
                                         static_cast<double>(window.columns), rows.number("eps")});
}

const bool added = add_operation({.name = "rmsnorm_backward",
                                  .signature = R"({
  "dims": {"N": 0, "H": 1},
  "dtypes": {"x": "floats"},
  "attrs": {"eps": {"values": [1e-5, 1e-6, 1e-8, 1e-12, 0.01], "min": 0}},
  "sums": [{"over": "H", "of": ["dy", "x"]}, {"over": "N", "of": ["dy", "x"]}],
  "degree": 5,
  "tensors": [
    {"in": "x", "shape": ["N", "H"], "dtype": "x"},
    {"in": "gamma", "shape": ["H"], "dtype": "x"},
    {"in": "dy", "shape": ["N", "H"], "dtype": "x"},
    {"derived": "rsigma", "shape": ["N"], "dtype": "f32"},
    {"out": "dx", "shape": ["N", "H"], "dtype": "x"},
    {"out": "dgamma", "shape": ["H"], "dtype": "x", "optional": true}]})",
                                  .frame = "dx",
                                  .oracle = oracle,
                                  .over_all_rows = over_all_rows,
                                  .derive = derive});

}  // namespace warpcheck::rmsnorm_backward
