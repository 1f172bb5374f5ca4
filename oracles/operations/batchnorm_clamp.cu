// y = clamp(scale (x - mean) / sqrt(variance + eps) + shift, floor, ceil).
#include "warpcheck/operation.hpp"

namespace warpcheck::batchnorm_clamp {

struct Clamp {
  Bounded floor, ceil;

  WARPCHECK_PORTABLE Bounded operator()(const Bounded& x) const { return clamp(x, floor, ceil); }
};

void oracle(const Rows& rows) {
  const auto x = rows.matrix<5>("x");
  const auto mean = rows.matrix<5>("mean");
  const auto shift = rows.matrix<5>("shift");
  const Bounded eps = rows.number("eps");
  const auto limit = [&](const char* name) { return round_to({rows.number(name), 0}, Dtype::f32); };
  const Clamp limits{limit("floor"), limit("ceil")};
  const auto slope = rows.matrix<5>("scale") * inverse_sqrt(rows.matrix<5>("variance") + eps);
  const auto direct = slope * (x - mean) + shift;
  if (!rows.contract().folded_affine) return rows.expect("y", direct.unaryExpr(limits));
  const auto folded = slope * x + (shift - slope * mean);
  rows.expect("y", direct.binaryExpr(folded, Either{}).unaryExpr(limits));
}

const bool added = add_operation({.name = "batchnorm_clamp",
                                  .signature = R"({
  "dims": {"G": 0, "N": 0, "K": 0, "H": 0, "W": 0},
  "dtypes": {"x": "floats"},
  "attrs": {"eps": {"values": [1e-4, 1e-5, 1e-8, 1e-12, 0.01], "min": 0},
            "floor": {"values": [0, -1, -3e38]},
            "ceil": {"values": [2048, 100, 6, 3e38]}},
  "degree": 3,
  "tensors": [
    {"in": "x", "shape": ["G", "N", "K", "H", "W"], "dtype": "x"},
    {"in": "mean", "shape": ["G", "N", "K", "H", "W"], "dtype": "x"},
    {"in": "variance", "shape": ["G", "N", "K", "H", "W"], "dtype": "x", "kind": "nonnegative"},
    {"in": "scale", "shape": ["G", "N", "K", "H", "W"], "dtype": "x"},
    {"in": "shift", "shape": ["G", "N", "K", "H", "W"], "dtype": "x"},
    {"out": "y", "shape": ["G", "N", "K", "H", "W"], "dtype": "x"}]})",
                                  .frame = "y",
                                  .oracle = oracle});

}  // namespace warpcheck::batchnorm_clamp
