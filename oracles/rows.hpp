// What an oracle works with: a window of the operation's rows and columns. Every array that it
// gives has the window's shape, with vectors and scalars repeated to fill it.
#pragma once

#include <string>

#include "oracles/evaluation.hpp"
#include "oracles/expressions.hpp"

namespace warpcheck {
namespace detail {

// Element (r, c) of a window is (row + r * down + c * across, column + c * along) of the tensor.
template <int Rank>
struct Loaded {
  TensorView<Rank> tensor;
  std::int64_t row, column;
  int down, across, along;
  double absent;  // Stands for a tensor that the case does not have.

  WARPCHECK_PORTABLE Bounded operator()(Eigen::Index r, Eigen::Index c) const {
    if (tensor.data == nullptr) return {absent, 0};
    return Bounded::loaded(tensor.load(row + r * down + c * across, column + c * along));
  }
};

template <typename Scalar>
struct Kept {
  const Scalar* data;
  std::int64_t row_stride, column_stride;

  WARPCHECK_PORTABLE Scalar operator()(Eigen::Index r, Eigen::Index c) const {
    return data[r * row_stride + c * column_stride];
  }
};

template <typename Array, bool Transposed>
struct Terms {
  Array array;

  WARPCHECK_PORTABLE Bounded operator()(std::int64_t segment, std::int64_t i) const {
    return Transposed ? array.coeff(i, segment) : array.coeff(segment, i);
  }
};

// The range of the largest magnitude, as the bits of non-negative doubles.
struct Amax {
  Counter low, high, saw_nan;

  WARPCHECK_PORTABLE void add(Bounded element) {
    if (is_nan(element.value)) return raise_to(saw_nan, 1);
    raise_to(low, reinterpret_bits<Counter>(element.least()));
    raise_to(high, reinterpret_bits<Counter>(element.reach()));
  }
};

struct Unscaled {
  template <typename Scalar>
  WARPCHECK_PORTABLE Bounded operator()(const Scalar& element) const {
    return element;
  }
};

struct Scaled {
  Loaded<2> scale;
  Amax* amax;  // Null unless the output is FP8.

  template <typename Scalar>
  WARPCHECK_PORTABLE Bounded operator()(const Scalar& element) const {
    if (amax == nullptr) return element;
    amax->add(element);
    return element * scale(0, 0);
  }
};

template <typename Array, typename Finish>
struct Evaluate {
  Array array;
  Finish finish;
  WarpcheckWindow part;
  Bounded* results;

  WARPCHECK_PORTABLE void operator()(std::int64_t index) const {
    const Division at = divide(index, part.columns);
    results[index] = finish(array.coeff(part.row + at.quotient, part.column + at.remainder));
  }
};

}  // namespace detail

class Rows : public Evaluation {
 public:
  Rows(const Evaluation& evaluation, const WarpcheckWindow& area, detail::Amax* amax)
      : Evaluation(evaluation), window(area), amax_(amax) {}

  // Its first `columns` columns.
  Rows narrowed(std::int64_t columns) const {
    return {*this, {window.row, window.column, window.rows, columns}, amax_};
  }

  // Calls body(piece) for windows small enough to keep, and frees what each allocated. A piece
  // has whole rows unless `split_rows`.
  template <typename Body>
  void in_pieces(bool split_rows, const Body& body) const {
    const std::int64_t width = split_rows ? piece_elements : window.columns;
    const std::int64_t height =
        std::max<std::int64_t>(1, piece_elements / std::max<std::int64_t>(window.columns, 1));
    for (std::int64_t row = 0; row < window.rows; row += height) {
      for (std::int64_t column = 0; column < window.columns; column += width) {
        void* mark = allocate<char>(1);
        body(Rows(*this,
                  {window.row + row, window.column + column, std::min(height, window.rows - row),
                   std::min(width, window.columns - column)},
                  amax_));
        release(mark);
      }
    }
  }

  template <typename Element>
  auto array(const Element& element) const {
    return lazy_array(window.rows, window.columns, element);
  }

  template <int Rank>
  TensorView<Rank> view(std::string_view name) const {
    return has(name) ? TensorView<Rank>(tensor(name)) : TensorView<Rank>();
  }

  // Inputs. One that the case does not have reads as `absent`.
  template <int Rank = 2>
  auto matrix(std::string_view name, std::int64_t first_column = 0) const {
    return array(detail::Loaded<Rank>{view<Rank>(name), window.row, window.column + first_column, 1,
                                      0, 1, 0});
  }
  auto per_row(std::string_view name, double absent = 0) const {
    return array(detail::Loaded<2>{view<2>(name), window.row, 0, 1, 0, 0, absent});
  }
  auto per_column(std::string_view name, double absent = 0) const {
    return array(detail::Loaded<2>{view<2>(name), window.column, 0, 0, 1, 0, absent});
  }
  auto scalar(std::string_view name, double absent = 1) const {
    return array(detail::Loaded<2>{view<2>(name), 0, 0, 0, 0, 0, absent});
  }

  auto constant(double exact) const { return scalar("", exact); }

  // For each row, a Total to which its terms were added.
  template <typename Total, typename Array>
  const Total* reduce_rows(const Array& terms) const {
    return reduce<Total>(detail::Terms<Array, false>{terms}, window.rows, window.columns, true);
  }

  // The sum of each row's terms.
  template <typename Array>
  auto bounded_sum(const Array& terms) const {
    return array(detail::Kept<Sum>{reduce_rows<Sum>(terms), 1, 0});
  }

  // Computes an array once, for one that is costly and read several times.
  template <typename Array>
  auto keep(const Array& values) const {
    const Bounded* kept = evaluate(values, detail::Unscaled{}, {0, 0, window.rows, window.columns});
    return array(detail::Kept<Bounded>{kept, window.columns, 1});
  }

  // Computes, once for each row, an array that is the same all along a row.
  template <typename Array>
  auto keep_per_row(const Array& values) const {
    const Bounded* kept = evaluate(values, detail::Unscaled{}, {0, 0, window.rows, 1});
    return array(detail::Kept<Bounded>{kept, 1, 0});
  }

  // States an output. A vector takes the first column. One that the subject omits is skipped.
  template <typename Array>
  void expect(const char* output, const Array& values, std::int64_t first_column = 0) const {
    emit(output, values, detail::Unscaled{}, first_column);
  }

  // The same for the output that, in FP8, takes `scale` and gives `amax` and `scale_inv`.
  template <typename Array>
  void expect_scaled(const char* output, const Array& values) const {
    emit(output, values, detail::Scaled{{view<2>("scale"), 0, 0, 0, 0, 0, 1}, amax_}, 0);
  }

  // States a vector of each column's sum. The window must hold every row.
  template <typename Array>
  void expect_column_sums(const char* output, const Array& terms) const {
    for (std::int64_t first = 0; has(output) && first < window.columns; first += piece_elements) {
      const std::int64_t count = std::min(piece_elements, window.columns - first);
      void* mark = allocate<char>(1);
      const auto part = terms.block(0, first, window.rows, count);
      const Sum* sums =
          reduce<Sum>(detail::Terms<decltype(part), true>{part}, count, window.rows, false);
      const Rows vector(*this, {first, 0, count, 1}, nullptr);
      vector.expect(output, total(vector.array(detail::Kept<Sum>{sums, 1, 0})));
      release(mark);
    }
  }

  const WarpcheckWindow window;

 private:
  template <typename Array, typename Finish>
  Bounded* evaluate(const Array& values, const Finish& finish, const WarpcheckWindow& part) const {
    auto* results = allocate<Bounded>(part.rows * part.columns);
    for_each(part.rows * part.columns,
             detail::Evaluate<Array, Finish>{values, finish, part, results});
    return results;
  }

  template <typename Array, typename Finish>
  void emit(const char* output, const Array& values, const Finish& finish,
            std::int64_t first_column) const {
    static_assert(sizeof(Bounded) == sizeof(WarpcheckBound));
    if (!has(output)) return;
    narrowed(tensor(output).ndim < 2 ? 1 : window.columns).in_pieces(true, [&](const Rows& piece) {
      WarpcheckWindow part = piece.window;
      const Bounded* bounds =
          evaluate(values, finish,
                   {part.row - window.row, part.column - window.column, part.rows, part.columns});
      part.column += first_column;
      oracle_call.emit(oracle_call.harness, output, &part,
                       reinterpret_cast<const WarpcheckBound*>(bounds));
    });
  }

  detail::Amax* amax_;
};

}  // namespace warpcheck
