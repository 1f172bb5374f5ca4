#include "properties/judge/noise.hpp"

#include <algorithm>
#include <cmath>

namespace warpcheck {
namespace {

// The bound of a shorter sum is within a few yardsticks anyway.
constexpr std::int64_t least_terms = 32;

// A running sum's error has a deviation of at most 0.6 yardsticks, and the sample lies around the
// worst element, which among 2^25 may be 6 deviations out. most_yardsticks is over twice that. The
// mean of many independent sums strays far less, and its limit falls towards this one.
constexpr double fewest_yardsticks = 3;

// An oracle over Array works a sample out with all the rest, at several times a case's cost. Beyond
// this, a search does better to spend that time on cases whose bounds are narrow.
constexpr double most_work_for_a_sample = 0x1p30;

constexpr std::int64_t most_copied = 1 << 16;

double allowed_for(std::int64_t independent_sums) {
  return fewest_yardsticks +
         (most_yardsticks - fewest_yardsticks) / std::sqrt(static_cast<double>(independent_sums));
}

std::int64_t longest_sum(const StagedCase& staged) {
  const Signature& signature = staged.subject.operation->signature;
  std::int64_t terms = 0;
  for (const SumSpec& sum : signature.sums) terms = std::max(terms, sum.length_in(staged.c));
  if (!signature.dry_run) return terms;
  // In a chain of short sums, each one's error is a term of the next.
  const OracleStudy study = signature.dry_run(staged.c);
  terms = 0;
  for (const StudiedSum& sum : study.sums) terms += sum.length;
  return terms;
}

// The most times that a bound can be as wide as a yardstick. A bound charges n roundings at the
// size of all the terms, and a yardstick at least two. Over Array it charges at least the root of
// n, and what a sum's terms bring with them is likewise worth no less than that share.
double widest_bound_in_yardsticks(const StagedCase& staged, std::int64_t terms) {
  const LoadedOperation& operation = *staged.subject.operation;
  const double for_any_oracle = static_cast<double>(terms) / 2;
  if (!operation.uses_arrays) return for_any_oracle;
  double lengths = 1;
  for (const StudiedSum& sum : operation.signature.dry_run(staged.c).sums)
    lengths *= static_cast<double>(std::max<std::int64_t>(sum.length, 1));
  // Each term may be a product that multiplies out to 16.
  return std::min(for_any_oracle, std::sqrt(16 * lengths));
}

// Up to `side` rows and columns around an element. Each element may have a sum of its own, whose
// terms the CPU goes through, so the window shrinks until there are about `budget` of them.
WarpcheckWindow window_around(const TensorView<max_rank>& output, std::int64_t position,
                              std::int64_t side, std::int64_t terms, std::int64_t budget) {
  const std::int64_t sums = std::max<std::int64_t>(budget / terms, 1);
  const std::int64_t columns = std::min({output.columns, side, sums});
  const std::int64_t rows = std::min({output.rows, side, sums / columns});
  const Division at = divide(position, output.columns);
  return {std::clamp<std::int64_t>(at.quotient - rows / 2, 0, output.rows - rows),
          std::clamp<std::int64_t>(at.remainder - columns / 2, 0, output.columns - columns), rows,
          columns};
}

std::vector<double> values_in(StagedCase& staged, const DLTensor& tensor,
                              const WarpcheckWindow& window) {
  const Dtype dtype = from_dlpack(tensor.dtype);
  std::vector<double> values(window.rows * window.columns);
  std::vector<std::uint32_t> bits(values.size());
  void* dense = staged.stage.scratch.allocate(values.size() * size_of(dtype));
  gather(staged.stage.target.executor(), tensor, window, dense);
  staged.stage.target.copy(bits.data(), dense, values.size() * size_of(dtype));
  staged.stage.scratch.release(dense);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = decode(load_bits(bits.data(), static_cast<std::int64_t>(i), dtype), dtype);
  return values;
}

// The oracle states whole rows, or more. An element that it leaves out stays unbounded.
std::vector<WarpcheckBound> yardsticks_in(StagedCase& staged, const Reading& reading,
                                          std::size_t output, const WarpcheckWindow& sample,
                                          bool is_rough) {
  std::vector<WarpcheckBound> yardsticks(sample.rows * sample.columns, {0, infinity});
  const auto keep = [&](std::size_t i, const WarpcheckWindow& stated, const WarpcheckBound* all) {
    const std::int64_t first = std::max(sample.column, stated.column);
    const std::int64_t end =
        std::min(sample.column + sample.columns, stated.column + stated.columns);
    const std::int64_t end_row = std::min(sample.row + sample.rows, stated.row + stated.rows);
    if (i != output || first >= end) return;
    const std::int64_t first_row = std::max(sample.row, stated.row);
    // Each copy waits for the device, so short rows are copied together, with what lies between.
    const std::int64_t together = std::max<std::int64_t>(most_copied / stated.columns, 1);
    std::vector<WarpcheckBound> copied;
    for (std::int64_t top = first_row; top < end_row; top += together) {
      const std::int64_t rows = std::min(together, end_row - top);
      copied.resize((rows - 1) * stated.columns + end - first);
      staged.stage.target.copy(copied.data(),
                               all + (top - stated.row) * stated.columns + first - stated.column,
                               copied.size() * sizeof(WarpcheckBound));
      for (std::int64_t row = 0; row < rows; ++row) {
        std::copy_n(&copied[row * stated.columns], end - first,
                    &yardsticks[(top + row - sample.row) * sample.columns + first - sample.column]);
      }
    }
  };
  staged.run_yardsticks(reading, output, sample, is_rough, keep);
  return yardsticks;
}

Noise measure(StagedCase& staged, const Reading& reading, std::size_t output,
              const WarpcheckWindow& sample, bool is_rough = false) {
  const DLTensor& tensor = staged.binding.tensor(output);
  const TensorView<max_rank> view(tensor);
  const FinalRounding rounding(reading.contract, view.dtype);
  const std::vector<double> values = values_in(staged, tensor, sample);
  const std::vector<WarpcheckBound> yardsticks =
      yardsticks_in(staged, reading, output, sample, is_rough);

  // The elements of a norm's row share one sum, so only rows count as independent. Those of a
  // matrix product share their factors, so a narrow one has no more than its columns.
  Noise noise{sample};
  noise.allowed =
      allowed_for(tensor.ndim < 2 ? sample.rows : std::min(sample.rows, sample.columns));
  double squares = 0;
  std::int64_t count = 0;
  std::int64_t far_from_zero = 0;
  std::int64_t has_yardstick = 0;
  const bool is_over_arrays = staged.subject.operation->uses_arrays;
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    const double expected = yardsticks[i].value;
    const double yardstick = std::abs(yardsticks[i].error);
    has_yardstick += is_finite(yardstick) ? 1 : 0;
    if (!is_finite(expected + yardstick) || yardstick == 0) continue;
    // Where an element has no bound, nothing else has looked at whether it is finite.
    const bool must_be_finite =
        is_over_arrays && !std::signbit(yardsticks[i].error) &&
        std::abs(expected) + most_yardsticks * yardstick < rounding.format.largest;
    if (!is_finite(values[i]) && !must_be_finite) continue;
    const double error =
        is_finite(values[i]) ? rounding.unexplained(values[i], expected) / yardstick : 0x1p64;
    squares += error * error;
    ++count;
    far_from_zero += rounding.unexplained(0, expected) > most_yardsticks * yardstick ? 1 : 0;
    if (error <= noise.worst.error) continue;
    const Division at = divide(i, sample.columns);
    const std::int64_t position =
        (sample.row + at.quotient) * view.columns + sample.column + at.remainder;
    noise.worst = {position, values[i], expected, error};
  }
  if (count > 0) noise.root_mean_square = std::sqrt(squares / static_cast<double>(count));
  noise.rejects_zeros = far_from_zero * 4 > std::ssize(values);
  noise.bounds_the_rest =
      is_over_arrays && noise.rejects_zeros && has_yardstick * 10 >= std::ssize(values) * 9;
  return noise;
}

}  // namespace

std::optional<Noise> judge_noise(StagedCase& staged, const Reading& reading, std::size_t output,
                                 const Tally& tally) {
  if (!is_common_float(staged.binding.layouts()[output].dtype)) return std::nullopt;
  const std::int64_t terms = longest_sum(staged);
  if (terms < least_terms || tally.counts[Tally::judged] == 0) return std::nullopt;
  // No element is more yardsticks off than this.
  const double most =
      reinterpret_bits<double>(tally.used_share) * widest_bound_in_yardsticks(staged, terms);
  const auto& dry_run = staged.subject.operation->signature.dry_run;
  const bool is_over_arrays = staged.subject.operation->uses_arrays;
  const bool is_too_dear =
      is_over_arrays && !staged.has_given_values && dry_run(staged.c).work > most_work_for_a_sample;
  const bool may_decide = is_over_arrays ? tally.is_undecided() : tally.lets_zero_pass();
  if ((most <= fewest_yardsticks || is_too_dear) && !may_decide) return std::nullopt;

  // Most outputs are cleared by a glance at the element that came nearest to its bound.
  const TensorView<max_rank> view(staged.binding.tensor(output));
  const std::int64_t suspect = tally.most_used_position();
  if (is_over_arrays)
    return measure(staged, reading, output, window_around(view, suspect, 1024, 1, 1 << 18));
  const WarpcheckWindow nearby = window_around(view, suspect, 4, terms, 1 << 17);
  // Rough yardsticks are no larger than the true ones, so what they clear is clear.
  if (!may_decide &&
      measure(staged, reading, output, nearby, true).worst.error <= fewest_yardsticks)
    return std::nullopt;
  const Noise glance = measure(staged, reading, output, nearby);
  if (glance.worst.error <= fewest_yardsticks) return glance;
  return measure(staged, reading, output, window_around(view, suspect, 32, terms, 1 << 22));
}

}  // namespace warpcheck
