// y = x, rounded to nearest even. An FP8 x is multiplied by x_scale_inv first.
#include "warpcheck/operation.hpp"

namespace warpcheck::cast {

void oracle(const Rows& rows) {
  rows.expect_scaled("y", rows.per_row("x") * rows.scalar("x_scale_inv"));
}

const bool added = add_operation({.name = "cast",
                                  .signature = R"({
  "dims": {"N": 0},
  "dtypes": {"x": "any", "y": "any"},
  "degree": 1,
  "tensors": [
    {"in": "x", "shape": ["N"], "dtype": "x"},
    {"in": "x_scale_inv", "kind": "scale", "dtype": "f32", "when": {"x": "fp8"}},
    {"out": "y", "shape": ["N"], "dtype": "y"},
    )" + fp8_scalars("y") + "]}",
                                  .frame = "y",
                                  .oracle = oracle});

}  // namespace warpcheck::cast
