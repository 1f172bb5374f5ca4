// t = x + 1 and z = (t + y) (t - y), each step rounded to the dtype, so the result is one value.
#include "warpcheck/operation.hpp"

namespace warpcheck::difference_of_squares {

// float64 has over twice the dtype's precision, so its own rounding of a sum changes nothing.
struct OwnSum {
  Dtype dtype;

  WARPCHECK_PORTABLE Bounded operator()(const Bounded& a, const Bounded& b) const {
    return round_to({a.value + b.value, a.error + b.error}, dtype);
  }
};

// The judge rounds it. The factors are points unless subnormals may be flushed.
struct LastProduct {
  WARPCHECK_PORTABLE Bounded operator()(const Bounded& a, const Bounded& b) const {
    if (a.error == 0 && b.error == 0) return {a.value * b.value, 0};
    return a * b;
  }
};

void oracle(const Rows& rows) {
  const OwnSum plus{rows.dtype("x")};
  const auto y = rows.per_row("y");
  const auto t = rows.per_row("x").binaryExpr(rows.constant(1.0), plus);
  rows.expect("z", t.binaryExpr(y, plus).binaryExpr(t.binaryExpr(-y, plus), LastProduct{}));
}

const bool added = add_operation({.name = "difference_of_squares",
                                  .signature = R"({
  "dims": {"N": 0},
  "dtypes": {"x": "floats"},
  "degree": 2,
  "tensors": [
    {"in": "x", "shape": ["N"], "dtype": "x"},
    {"in": "y", "shape": ["N"], "dtype": "x"},
    {"out": "z", "shape": ["N"], "dtype": "x"}]})",
                                  .frame = "z",
                                  .oracle = oracle});

}  // namespace warpcheck::difference_of_squares
