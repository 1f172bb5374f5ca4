// For each group of x: scale_inv = max(amax, min_amax) / the largest FP8 value. The codes are
// y = x / scale_inv, with the scale that the subject returned.
#include "warpcheck/operation.hpp"

namespace warpcheck::quantize {

// The rows and columns that share a scale.
struct Group {
  std::int64_t rows, columns;
};

Group group_of(const Rows& rows) {
  const auto at_most = [&](const char* dim, double size) {
    return static_cast<std::int64_t>(std::clamp<double>(rows.dim(dim), 1, size));
  };
  const std::string_view per = rows.word("per");
  if (per != "block") return {per == "row" ? 1 : at_most("N", infinity), at_most("H", infinity)};
  return {at_most("N", rows.number("block_rows")), at_most("H", rows.number("block"))};
}

struct ReturnedScales {
  TensorView<2> scale_inv;
  std::int64_t first_row;
  Group group;

  WARPCHECK_PORTABLE Bounded operator()(Eigen::Index r, Eigen::Index c) const {
    return Bounded::loaded(scale_inv.load(divide(first_row + r, group.rows).quotient,
                                          divide(c, group.columns).quotient));
  }
};

struct Code {
  double largest;

  WARPCHECK_PORTABLE Bounded operator()(const Bounded& x, const Bounded& scale_inv) const {
    // Under these two scales every finite code stands for the same value.
    if (is_nan(scale_inv.value)) return or_nan({0, largest});
    if (scale_inv.is_zero() && is_finite(x.value)) return {0, largest};
    return x * reciprocal(scale_inv);
  }
};

void oracle(const Rows& rows) {
  const auto scale_inv =
      rows.array(ReturnedScales{rows.view<2>("scale_inv"), rows.window.row, group_of(rows)});
  rows.expect("y",
              rows.matrix("x").binaryExpr(scale_inv, Code{format_of(rows.dtype("y")).largest}));
}

struct Peak {
  double least = 0, most = 0;
  bool saw_nan = false;

  WARPCHECK_PORTABLE void add(const Peak& other) {
    least = fmax(least, other.least);
    most = fmax(most, other.most);
    saw_nan = saw_nan || other.saw_nan;
  }
};

// Element i of each group in a window of the scales. Groups at the edges are partial.
struct Magnitudes {
  TensorView<2> x;
  WarpcheckWindow scales;
  Group group;

  WARPCHECK_PORTABLE Peak operator()(std::int64_t index, std::int64_t i) const {
    const Division at = divide(index, scales.columns);
    const Division inside = divide(i, group.columns);
    const std::int64_t row = (scales.row + at.quotient) * group.rows + inside.quotient;
    const std::int64_t column = (scales.column + at.remainder) * group.columns + inside.remainder;
    if (row >= x.rows || column >= x.columns) return {};
    const Bounded element = Bounded::loaded(x.load(row, column));
    return is_nan(element.value) ? Peak{0, 0, true} : Peak{element.least(), element.reach()};
  }
};

struct Scales {
  const Peak* peaks;
  std::int64_t columns;
  double min_amax, largest;

  WARPCHECK_PORTABLE Bounded operator()(Eigen::Index r, Eigen::Index c) const {
    const Arithmetic& rules = arithmetic();
    const Peak& peak = peaks[r * columns + c];
    if (peak.saw_nan && rules.drops_nan) return Bounded::unbounded();
    const Bounded amax = Bounded::between(fmax(peak.least, min_amax), fmax(peak.most, min_amax));
    // Any finite scale suits a group of zeros.
    Bounded scale_inv(0, format_of(Dtype::f32).largest);
    if (!amax.is_zero()) {
      // It may be 1 / (largest / amax), which can overflow. No scale suits an infinity.
      if (!is_finite(amax.reach()) || amax.least() * rules.step.largest < 2 * largest) {
        return Bounded::unbounded();
      }
      // Two divisions, and the rounding of min_amax.
      const double relative = 2 * rules.division_error + rules.step.unit;
      scale_inv = inexact({amax.value / largest, amax.error / largest}, relative * (1 + relative));
    }
    // A maximum may keep or drop a NaN.
    return peak.saw_nan ? or_nan(scale_inv) : scale_inv;
  }
};

void over_all_rows(const Rows& rows) {
  const Group group = group_of(rows);
  const TensorView<2> scale_inv = rows.view<2>("scale_inv");
  const Rows scales(rows, {0, 0, scale_inv.rows, scale_inv.columns}, nullptr);
  scales.in_pieces(true, [&](const Rows& piece) {
    const WarpcheckWindow& window = piece.window;
    const Peak* peaks =
        piece.reduce<Peak>(Magnitudes{rows.view<2>("x"), window, group},
                           window.rows * window.columns, group.rows * group.columns, true);
    piece.expect("scale_inv", piece.array(Scales{peaks, window.columns, rows.number("min_amax"),
                                                 format_of(rows.dtype("y")).largest}));
  });
}

const bool added = add_operation({.name = "quantize",
                                  .signature = R"({
  "dims": {"N": 0, "H": 0},
  "dtypes": {"x": "floats", "y": "fp8"},
  "attrs": {"per": ["tensor", "row", "block"], "block": [128, 16, 32, 64], "block_rows": [1, 128],
            "min_amax": {"values": [0, 1e-12, 1e-10, 1e-4, 0.001953125], "min": 0}},
  "sums": [{"over": "H", "of": ["x"]}],
  "degree": 1,
  "tensors": [
    {"in": "x", "shape": ["N", "H"], "dtype": "x"},
    {"out": "y", "shape": ["N", "H"], "dtype": "y"},
    {"out": "scale_inv", "dtype": "f32", "when": {"per": "tensor"}},
    {"out": "scale_inv", "shape": ["N"], "dtype": "f32", "when": {"per": "row"}},
    {"out": "scale_inv", "shape": ["N/block_rows", "H/block"], "dtype": "f32"}]})",
                                  .frame = "y",
                                  .oracle = oracle,
                                  .over_all_rows = over_all_rows});

}  // namespace warpcheck::quantize
