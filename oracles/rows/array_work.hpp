// What one thread does with an array of Rows: it adds up terms, or writes bounds.
#pragma once

#include "core/executor/parallel.hpp"
#include "oracles/rows/cursor.hpp"
#include "oracles/rows/screen.hpp"

namespace warpcheck::detail {

// Bounds on an output's largest magnitude (amax), which an FP8 operation returns. They are held as
// the bits of non-negative doubles, which order as integers do, so an integer atomicMax works.
struct Amax {
  Counter low, high, saw_nan;

  WARPCHECK_PORTABLE void add(Bounded element) {
    if (is_nan(element.value)) {
      saw_nan = 1;
      return;
    }
    const auto least = reinterpret_bits<Counter>(element.least());
    const auto reach = reinterpret_bits<Counter>(element.reach());
    low = least > low ? least : low;
    high = reach > high ? reach : high;
  }
};

// Unscaled and Scaled are the two kinds of `Finish`: the last step for each element of an output.
// Scaled notes the element for amax, and multiplies it by the FP8 scale.
struct Unscaled {
  template <typename Scalar>
  WARPCHECK_PORTABLE Bounded operator()(const Scalar& element, Amax&) const {
    return element;
  }
  WARPCHECK_PORTABLE void report(const Amax&) const {}
};

struct Scaled {
  Loaded scale;
  Amax* amax;  // Null unless the output is FP8.

  template <typename Scalar>
  WARPCHECK_PORTABLE Bounded operator()(const Scalar& element, Amax& seen) const {
    if (amax == nullptr) return element;
    seen.add(element);
    return element * scale(0, 0);
  }

  // Called once for each thread. Where values keep rising, as in a sweep, updating `amax` directly
  // would cost two atomics for each element.
  WARPCHECK_PORTABLE void report(const Amax& seen) const {
    if (amax == nullptr) return;
    raise_to(amax->low, seen.low);
    raise_to(amax->high, seen.high);
    raise_to(amax->saw_nan, seen.saw_nan);
  }
};

// The terms of each row's sum, or of each column's from `first` on.
template <typename Array, Direction direction, bool ByCursor = false>
struct Terms {
  Array array;
  std::int64_t first = 0;

  // Calls use(terms) with or without a cursor, whichever suits threads that each add `count` terms,
  // `step` apart.
  template <typename Use>
  void specialise(std::int64_t step, int count, const Use& use) const {
    with_or_without_cursor<direction>(array, step, count, [&](auto by_cursor) {
      use(Terms<Array, direction, by_cursor>{array, first});
    });
  }

  template <typename Total>
  WARPCHECK_PORTABLE void add_to(Total& total, std::int64_t segment, std::int64_t begin,
                                 std::int64_t step, int count) const {
    const Start start = direction == Direction::along_row ? Start{segment, begin, step}
                                                          : Start{begin, first + segment, step};
    walk<direction, ByCursor>(array, start, count,
                              [&](const auto& term) { total.add(Bounded(term)); });
  }
};

// Computes the bounds of a part of an array. Thread t of a row takes the columns t, t +
// threads_per_row and so on, 32 at most. It writes one word of marks, whose bit k says that it
// stored the bound of its k-th element. That is the layout which `emit_with_zeros` in core/abi.h
// takes.
//
// The form with a cursor skips `finish`. It is used only for an output that is screened and not
// FP8, for which `finish` does nothing.
template <bool ByCursor, typename Array, typename Finish>
struct Evaluate {
  Array array;
  Finish finish;
  WarpcheckWindow part;
  std::int64_t threads_per_row;
  int most_per_thread;  // A row's last threads may take one element fewer.
  Bounded* results;
  // With marks, an element of the output that passes the screen gets no result and no mark.
  std::uint32_t* marks;
  std::uint8_t* zeros;
  StridedWindow output;
  Screen screen;

  WARPCHECK_PORTABLE void operator()(std::int64_t thread) const {
    const Division at = divide(thread, threads_per_row);
    const std::int64_t row = at.quotient;
    const std::int64_t first_column = at.remainder;
    const int count = first_column + (most_per_thread - 1) * threads_per_row < part.columns
                          ? most_per_thread
                          : most_per_thread - 1;
    const Start start{part.row + row, part.column + first_column, threads_per_row};
    std::uint32_t marked = 0;
    int done = 0, zeros_passed = 0;
    Bounded* const first = results + row * part.columns + first_column;
    const auto state = [&](Bounded bound, double got) {
      if (screen.passes(got, {bound.value, bound.error})) return;
      if (screen.passes_as_zero(got, {bound.value, bound.error})) {
        ++zeros_passed;
        return;
      }
      first[done * threads_per_row] = bound;
      marked |= 1U << done;
    };
    if constexpr (ByCursor) {
      ElementReader<Direction::along_row> written(output, {row, first_column, threads_per_row});
      walk<Direction::along_row, true>(array, start, count, [&](const auto& element) {
        state(element, written.value(output));
        written.advance(output, ++done < count);
      });
    } else {
      Amax seen{};
      walk<Direction::along_row, false>(array, start, count, [&](const auto& element) {
        state(finish(element, seen),
              marks != nullptr ? output.load(row, first_column + done * threads_per_row) : 0);
        ++done;
      });
      finish.report(seen);
    }
    if (marks == nullptr) return;
    marks[thread] = marked;
    zeros[thread] = static_cast<std::uint8_t>(zeros_passed);
  }
};

}  // namespace warpcheck::detail
