#include "properties/judge/judge.hpp"

namespace warpcheck {
namespace {

struct Judge {
  std::int64_t count;
  Counter* totals;
  Marks marks;
  ElementView output;
  WarpcheckWindow window;
  const WarpcheckBound* bounds;
  FinalRounding rounding;
  std::uint64_t poison;
  Tally* tally;

  WARPCHECK_PORTABLE void operator()(std::int64_t index, Counter* counts) const {
    // Every element counts as plainly right until it is found to be otherwise.
    if (index == 0) {
      counts[Tally::judged] += window.rows * window.columns;
      counts[Tally::nonzero] += window.rows * window.columns;
    }
    if (marks.zeros != nullptr) counts[Tally::nonzero] -= marks.zeros[index];
    std::uint32_t rest = marks.words != nullptr ? marks.words[index] : 1;
    if (rest == 0) return;
    const Division at = divide(index, marks.per_row);
    WARPCHECK_UNROLL(1)
    for (; rest != 0; rest &= rest - 1)
      examine({at.quotient, at.remainder + lowest_bit(rest) * marks.per_row}, counts);
  }

  WARPCHECK_PORTABLE static int lowest_bit(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
    return __ffs(bits) - 1;
#else
    return __builtin_ctz(bits);
#endif
  }

  WARPCHECK_PORTABLE void examine(Division at, Counter* counts) const {
    const std::int64_t index = at.quotient * window.columns + at.remainder;
    const std::int64_t row = window.row + at.quotient;
    const std::int64_t column = window.column + at.remainder;
    const std::uint64_t bits = output.bits(row, column);
    const double got = number_of(bits, output.dtype());
    if (rounding.is_plainly_right(got, bounds[index])) return;
    counts[Tally::nonzero] -= 1;
    const Allowed allowed = rounding.allowed(bounds[index]);
    if (allowed.anything) {
      counts[Tally::unbounded] += 1;
      return;
    }
    if (allowed.expected != 0) {
      counts[Tally::nonzero] += 1;
      counts[Tally::zero_passes] += allowed.admits(0) ? 1 : 0;
    }
    if (allowed.admits(got)) {
      if (got != allowed.expected) record_admitted(row, column, got, allowed, bounds[index]);
      return;
    }

    counts[Tally::wrong] += 1;
    counts[Tally::unwritten] += bits == poison_at(row, column) ? 1 : 0;
    counts[Tally::not_finite] += is_finite(got) ? 0 : 1;
    counts[Tally::zero] += got == 0 ? 1 : 0;
    counts[Tally::too_large] += fabs(got) > fabs(allowed.expected) ? 1 : 0;
    counts[Tally::too_high] += got > allowed.expected ? 1 : 0;
    mark(row, column);
    record(row, column, got, allowed);
  }

  WARPCHECK_PORTABLE std::uint64_t poison_at(std::int64_t row, std::int64_t column) const {
    if (elements_per_word(output.dtype()) == 1) return poison;
    return poison >> output.offset(row, column) % 2 * 4 & 0xF;
  }

  // Orders elements by a positive measure, and then by earliest position. The top 24 bits of a
  // positive float are in the order of its value.
  WARPCHECK_PORTABLE Counter rank(float measure, Counter row, Counter column) const {
    const Counter leading = reinterpret_bits<std::uint32_t>(measure) >> 8;
    const Counter position = row * output.columns + column;
    return leading << Tally::position_bits | (~position & Tally::position_mask);
  }

  // The bound must cover what the final rounding does not.
  WARPCHECK_PORTABLE void record_admitted(Counter row, Counter column, double got,
                                          const Allowed& allowed,
                                          const WarpcheckBound& bound) const {
    if (!is_finite(got) || !is_finite(allowed.expected)) return;
    raise_to(tally->admitted_ulps, steps_between(got, allowed.expected, rounding.dtype));
    const double distance = rounding.unexplained(got, bound.value);
    // Shares that tie in their rank must all be ranked, so that the order of threads decides
    // nothing.
    const double so_far = reinterpret_bits<double>(tally->used_share) * (1 - 0x1p-14);
    if (distance <= so_far * fabs(bound.error)) return;
    const double share = fmin(1.0, distance / fabs(bound.error));
    raise_to(tally->used_share, reinterpret_bits<Counter>(share));
    raise_to(tally->most_used, rank(static_cast<float>(share), row, column));
  }

  WARPCHECK_PORTABLE void mark(std::int64_t row, std::int64_t column) const {
    const auto band = [](std::int64_t index, std::int64_t extent, int bands) {
      return extent <= bands ? index : index * bands / extent;
    };
    Counter& bits = tally->map[band(row, output.rows, Tally::map_rows)];
    const Counter bit = Counter{1} << band(column, output.columns, Tally::map_columns);
#ifdef __CUDA_ARCH__
    if ((bits & bit) == 0) atomicOr(&bits, bit);
#else
    bits |= bit;
#endif
  }

  WARPCHECK_PORTABLE void record(Counter row, Counter column, double got,
                                 const Allowed& allowed) const {
    Division at{static_cast<std::int64_t>(row * output.columns + column), 0};
    WARPCHECK_UNROLL(1)
    for (int axis = output.rank - 1; axis >= 0; --axis) {
      at = divide(at.quotient, output.extents[axis]);
      raise_to(tally->first[axis], ~static_cast<Counter>(at.remainder));
      raise_to(tally->last[axis], at.remainder);
    }
    const auto ratio = reinterpret_bits<Counter>(fabs(got / allowed.expected));
    raise_to(tally->least_ratio, ~ratio);
    raise_to(tally->greatest_ratio, ratio);

    const bool has_distance = !is_nan(got) && !is_nan(allowed.expected);
    const double nearest = got < allowed.low ? allowed.low : allowed.high;
    const Counter far = Counter{1} << 40;
    raise_to(tally->most_ulps,
             has_distance ? steps_between(got, allowed.expected, rounding.dtype) : far);
    const Counter excess = has_distance ? steps_between(got, nearest, rounding.dtype) : far;
    raise_to(tally->worst, rank(static_cast<float>(excess), row, column));
  }
};

}  // namespace

void judge(const Executor& executor, const DLTensor& output, const WarpcheckWindow& window,
           const WarpcheckBound* bounds, const Contract& contract, std::uint8_t poison,
           Tally* tally, Marks marks) {
  const ElementView view(output);
  const std::uint64_t pattern = word_filled_with(poison, view.dtype());
  if (marks.words == nullptr) marks.per_row = window.columns;
  const Judge job{window.rows * marks.per_row,           tally->counts, marks, view, window, bounds,
                  FinalRounding(contract, view.dtype()), pattern,       tally};
  executor.sum_each<Tally::count_kinds, 1, Judge>({&job, 1});
}

}  // namespace warpcheck
