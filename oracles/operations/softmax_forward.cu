// y = exp(x) / sum of exp(x), along each row.
#include "warpcheck/operation.hpp"

namespace warpcheck::softmax_forward {

void oracle(const Rows& rows) {
  // The formula makes a wholly masked row NaN, and kernels that guard against it write zeros.
  rows.expect("y", softmax(rows, rows.matrix("x"), or_nan({0, 0})));
}

const bool added = add_operation({.name = "softmax_forward",
                                  .signature = R"({
  "dims": {"N": 0, "H": 0},
  "dtypes": {"x": "floats", "y": "floats"},
  "sums": [{"over": "H", "of": ["x"]}],
  "degree": 4,
  "tensors": [
    {"in": "x", "shape": ["N", "H"], "dtype": "x", "kind": "logits"},
    {"out": "y", "shape": ["N", "H"], "dtype": "y"}]})",
                                  .frame = "y",
                                  .oracle = oracle});

}  // namespace warpcheck::softmax_forward
