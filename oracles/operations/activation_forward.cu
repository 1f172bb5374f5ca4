// y = f(x), where f is the activation that `kind` names.
#include "warpcheck/operation.hpp"

namespace warpcheck::activation_forward {

void oracle(const Rows& rows) {
  const Activation kind = activation_named(rows.word("kind"));
  rows.expect_scaled("y", activation(rows, kind, rows.per_row("x")));
}

const bool added = add_operation({.name = "activation_forward",
                                  .signature = R"({
  "dims": {"N": 0},
  "dtypes": {"x": "floats", "y": "any"},
  "attrs": {)" + activation_kinds + R"(},
  "degree": 3,
  "tensors": [
    {"in": "x", "shape": ["N"], "dtype": "x"},
    {"out": "y", "shape": ["N"], "dtype": "y"},
    )" + fp8_scalars("y") + "]}",
                                  .frame = "y",
                                  .oracle = oracle});

}  // namespace warpcheck::activation_forward
