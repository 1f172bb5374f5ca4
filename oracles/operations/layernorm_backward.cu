// With z = (x - mean) rsigma and w = dy gamma: dx = rsigma (w - mean(w) - z mean(w z)),
// dgamma = sum of dy z, and dbeta = sum of dy.
#include "oracles/norm_parts.hpp"
#include "warpcheck/operation.hpp"

namespace warpcheck::layernorm_backward {

void oracle(const Rows& rows) {
  norm_parts::expect_dx(
      rows, layernorm_gradient(rows, rows.matrix("x"), norm_parts::gain(rows), rows.matrix("dy"),
                               rows.per_row("mean"), rows.per_row("rsigma")));
}

void over_all_rows(const Rows& rows) {
  const auto dy = rows.matrix("dy");
  const auto rsigma = rows.per_row("rsigma");
  const auto centred =
      detail::centred(rows, rows.matrix("x"), rows.per_row("mean"), 0, dy * rsigma);
  rows.expect_column_sums("dgamma", dy * centred * rsigma);
  rows.expect_column_sums("dbeta", dy);
}

const bool added = add_operation({.name = "layernorm_backward",
                                  .signature = R"({
  "dims": {"N": 0, "H": 1},
  "dtypes": {"x": "floats"},
  "attrs": {"eps": {"values": [1e-5, 1e-6, 1e-8, 1e-12, 0.01], "min": 0}},
  )" + norm_parts::variations + R"(,
  "sums": [{"over": "H", "of": ["dy"]}, {"over": "N", "of": ["dy"]}],
  "degree": 5,
  "tensors": [
    {"in": "x", "shape": ["N", "H"], "dtype": "x"},
    {"in": "gamma", "shape": ["H"], "dtype": "gamma"},
    {"in": "dy", "shape": ["N", "H"], "dtype": "x"},
    {"in": "dsum", "shape": ["N", "H"], "dtype": "x", "when": {"residual": true}},
    {"derived": "rsigma", "shape": ["N"], "dtype": "rsigma"},
    {"derived": "mean", "shape": ["N"], "dtype": "rsigma"},
    {"out": "dx", "shape": ["N", "H"], "dtype": "x"},
    {"out": "dgamma", "shape": ["H"], "dtype": "gamma", "optional": true},
    {"out": "dbeta", "shape": ["H"], "dtype": "gamma", "optional": true}]})",
                                  .frame = "dx",
                                  .oracle = oracle,
                                  .over_all_rows = over_all_rows,
                                  .derive = norm_parts::derive});

}  // namespace warpcheck::layernorm_backward
