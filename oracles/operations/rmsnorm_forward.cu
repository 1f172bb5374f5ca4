// rsigma = (mean of x^2 + eps)^-1/2, and y = x rsigma gamma.
#include "oracles/operation.hpp"

namespace warpcheck::rmsnorm_forward {

void oracle(const Rows& rows) {
  const auto x = rows.matrix("x");
  const Bounded width = static_cast<double>(rows.dim("H"));
  const Bounded eps = rows.number("eps");
  const auto rsigma =
      rows.keep_per_row(inverse_sqrt(total(rows.bounded_sum(x * x) * reciprocal(width)) + eps));
  rows.expect("rsigma", rsigma);
  rows.expect_scaled("y", x * rsigma * rows.per_column("gamma"));
}

const bool added = add_operation({.name = "rmsnorm_forward",
                                  .signature = R"({
  "dims": {"N": 0, "H": 1},
  "dtypes": {"x": "floats", "y": "any"},
  "attrs": {"eps": {"values": [1e-5, 1e-6, 1e-8, 1e-12, 0.01, 0], "min": 0}},
  "sums": [{"over": "H", "of": ["x"], "exact": true}],
  "degree": 3,
  "tensors": [
    {"in": "x", "shape": ["N", "H"], "dtype": "x"},
    {"in": "gamma", "shape": ["H"], "dtype": "x"},
    {"out": "y", "shape": ["N", "H"], "dtype": "y"},
    {"out": "rsigma", "shape": ["N"], "dtype": "f32", "optional": true},
    )" + fp8_scalars("y") + "]}",
                                  .frame = "y",
                                  .oracle = oracle});

}  // namespace warpcheck::rmsnorm_forward
