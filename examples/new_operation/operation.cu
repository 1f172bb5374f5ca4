// RMSNorm and then SiLU, out of two built-in formulas.
#include "warpcheck/operation.hpp"

namespace {

void oracle(const warpcheck::Rows& rows) {
  const auto norm = rmsnorm(rows, rows.matrix("x"), rows.per_column("gamma"), rows.number("eps"));
  rows.expect("y", silu(norm.y));
}

const char* const signature = R"({
  "dims": {"N": 0, "H": 1},
  "dtypes": {"x": "floats"},
  "attrs": {"eps": {"values": [1e-5, 1e-6], "min": 0}},
  "sums": [{"over": "H", "of": ["x"], "exact": true}],
  "degree": 3,
  "tensors": [
    {"in": "x", "shape": ["N", "H"], "dtype": "x"},
    {"in": "gamma", "shape": ["H"], "dtype": "x"},
    {"out": "y", "shape": ["N", "H"], "dtype": "x"}]})";

const bool added = warpcheck::add_operation(
    {.name = "rmsnorm_silu", .signature = signature, .frame = "y", .oracle = oracle});

}  // namespace
