// What an oracle works with: a window of the operation's rows and columns. An oracle reads its
// inputs as arrays (matrix, per_row, per_column, scalar), combines them as its formula does, and
// states each output with `expect`.
//
// Every array has the window's shape, with vectors and scalars repeated to fill it. Arrays are lazy
// Eigen expressions: nothing is computed until one is summed, kept or stated.
#pragma once

#include <string>
#include <vector>

#include "oracles/rows/array_work.hpp"
#include "oracles/rows/evaluation.hpp"
#include "oracles/rows/rough_yardstick.hpp"
#include "oracles/rules/yardstick.hpp"

namespace warpcheck {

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
    const std::int64_t width = split_rows ? piece_elements() : window.columns;
    const std::int64_t height =
        std::max<std::int64_t>(1, piece_elements() / std::max<std::int64_t>(window.columns, 1));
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

  detail::StridedWindow strided_window(const TensorView<2>& tensor = {}, std::int64_t row = 0,
                                       std::int64_t column = 0,
                                       detail::IndexMap map = detail::as_matrix) const {
    return {tensor, row, column, map, dummy_word};
  }

  // Inputs. One that the case does not have reads as `absent`.
  template <int Rank = 2>
  auto matrix(std::string_view name, std::int64_t first_column = 0) const {
    const std::int64_t column = window.column + first_column;
    if constexpr (Rank > 2) {
      return array(detail::LoadedOfRank<Rank>{view<Rank>(name), window.row, column});
    } else {
      return array(detail::Loaded(strided_window(view<2>(name), window.row, column), 0));
    }
  }
  auto per_row(std::string_view name, double absent = 0) const {
    return array(detail::LoadedPerRow(
        strided_window(view<2>(name), window.row, 0, detail::as_column), absent));
  }
  auto per_column(std::string_view name, double absent = 0) const {
    return array(
        detail::Loaded(strided_window(view<2>(name), window.column, 0, detail::as_row), absent));
  }
  // per_row or per_column, for a choice made at run time. Both give the same type here.
  auto per_row_or_column(std::string_view name, bool is_per_row) const {
    return array(is_per_row ? detail::Loaded(per_row(name).functor()) : per_column(name).functor());
  }
  auto scalar(std::string_view name, double absent = 1) const {
    return array(
        detail::LoadedPerRow(strided_window(view<2>(name), 0, 0, detail::as_scalar), absent));
  }

  auto constant(double exact) const { return array(detail::Constant{exact}); }

  // function(a, b, ...) of the arrays' elements. An expression would read an array at each mention.
  template <typename Function, typename... Arrays>
  auto combine(const Function& function, const Arrays&... arrays) const {
    return array(detail::Combined<Function, Arrays...>(function, arrays...));
  }

  // For each row, a Total to which its terms were added.
  template <typename Total, typename Array>
  const Total* reduce_rows(const Array& terms) const {
    return reduce<Total>(detail::Terms<Array, detail::Direction::along_row>{terms}, window.rows,
                         window.columns, true);
  }

  // The same for a Total that is a sum. For the noise verdict, each gets its measured error.
  template <typename Total, typename Array>
  const Total* sum_rows(const Array& terms, Summation summation) const {
    const Total* totals = reduce_rows<Total>(terms);
    if (sample() == nullptr) return totals;
    const WarpcheckWindow all{0, 0, window.rows, window.columns};
    return with_yardsticks(totals, terms, all, detail::Direction::along_row, summation);
  }

  // The sum of each row's terms.
  template <typename Array>
  auto bounded_sum(const Array& terms, Summation summation = Summation::plain) const {
    return array(detail::KeptPerRow<Sum>{sum_rows<Sum>(terms, summation)});
  }

  // Computes an array once, for one that is costly and read several times.
  template <typename Array>
  auto keep(const Array& values) const {
    return array(detail::Kept<Bounded>{computed(values, window.columns), window.columns});
  }

  // The same for function(x) of each element. A 16-bit input has only 65,536 possible values, so
  // for a large one the function is computed once for each value and then looked up.
  template <typename Array, typename Function>
  auto keep_each(const Array& x, const Function& function) const {
    constexpr std::int64_t values = detail::EveryValue::count;
    if constexpr (requires { x.functor().source; }) {
      const detail::StridedWindow& keys = x.functor().source;
      if (keys.size == 2 && window.rows * window.columns > 2 * values) {
        const auto all = lazy_array(values, 1, detail::EveryValue{keys.dtype});
        return array(detail::Table{computed(all.unaryExpr(function), 1), 0, keys});
      }
    }
    return array(detail::Table{computed(x.unaryExpr(function), window.columns), window.columns,
                               strided_window()});
  }

  // Computes, once for each row, an array that is the same all along a row.
  template <typename Array>
  auto keep_per_row(const Array& values) const {
    return array(detail::KeptPerRow<Bounded>{computed(values, 1)});
  }

  // States an output. A vector takes the first column. One that the subject omits is skipped.
  template <typename Array>
  void expect(const char* output, const Array& values, std::int64_t first_column = 0) const {
    emit(output, values, detail::Unscaled{}, first_column);
  }

  // The same for the output that, in FP8, takes `scale` and gives `amax` and `scale_inv`.
  template <typename Array>
  void expect_scaled(const char* output, const Array& values) const {
    emit(output, values, detail::Scaled{scalar("scale").functor(), amax_}, 0);
  }

  // States a vector of each column's sum. The window must hold every row.
  template <typename Array>
  void expect_column_sums(const char* output, const Array& terms) const {
    for_column_sums(output, terms, [&](const Rows& vector, const auto& sums) {
      vector.expect(output, total(sums));
    });
  }

  // Calls use(vector, sums) for each piece of that vector, with the sums still to be finished.
  template <typename Array, typename Use>
  void for_column_sums(const char* output, const Array& terms, const Use& use) const {
    if (!wants(output)) return;
    const std::int64_t begin = sample() != nullptr ? sample()->window.row : 0;
    const std::int64_t end = sample() != nullptr ? begin + sample()->window.rows : window.columns;
    for (std::int64_t first = begin; first < end; first += piece_elements()) {
      const std::int64_t count = std::min(piece_elements(), end - first);
      void* mark = allocate<char>(1);
      constexpr detail::Direction direction = detail::Direction::down_column;
      const Sum* sums =
          reduce<Sum>(detail::Terms<Array, direction>{terms, first}, count, window.rows, false);
      if (sample() != nullptr)
        sums = with_yardsticks(sums, terms, {0, first, window.rows, count}, direction,
                               Summation::plain);
      const Rows vector(*this, {first, 0, count, 1}, nullptr);
      use(vector, vector.array(detail::KeptPerRow<Sum>{sums}));
      release(mark);
    }
  }

  const WarpcheckWindow window;

 private:
  struct Evaluated {
    Bounded* bounds;
    std::uint32_t* marks;  // Null if every bound is there.
    std::uint8_t* zeros;
    std::int64_t threads_per_row;
  };

  // How many threads share each row of a part that is not empty.
  //
  // A thread takes at most 32 elements, since it has one bit of a 32-bit word of marks for each. On
  // a GPU it takes fewer where that would leave too few threads to fill the device, or less than a
  // warp to a row, whose loads would then not be coalesced. The number of threads is also each
  // thread's step along the row, so it is rounded up to be even, as a cursor needs.
  std::int64_t choose_threads_per_row(const WarpcheckWindow& part) const {
    constexpr std::int64_t mark_bits = 32, warp_size = 32;
    const std::int64_t gpu_limit =
        std::min(part.rows * part.columns / gpu_threads, part.columns / warp_size);
    const std::int64_t per_thread =
        executor.on_gpu ? std::clamp<std::int64_t>(gpu_limit, 1, mark_bits) : mark_bits;
    const std::int64_t pairs = (part.columns + 2 * per_thread - 1) / (2 * per_thread);
    return std::min(2 * pairs, part.columns);
  }

  // Computes the bounds of a part of `values` into scratch memory. Given the `output` that the
  // subject wrote, it leaves out those of the elements that pass the screen.
  template <bool IsOutput, typename Array, typename Finish>
  Evaluated evaluate(const Array& values, const Finish& finish, const WarpcheckWindow& part,
                     const detail::StridedWindow& output) const {
    const std::int64_t elements = part.rows * part.columns;
    auto* results = allocate<Bounded>(elements);
    if (elements == 0) return {results, nullptr, nullptr, 0};
    const std::int64_t threads_per_row = choose_threads_per_row(part);
    const auto most_per_thread =
        static_cast<int>((part.columns + threads_per_row - 1) / threads_per_row);
    const bool screens = output.size != 0;
    auto* marks = screens ? allocate<std::uint32_t>(part.rows * threads_per_row) : nullptr;
    auto* zeros = screens ? allocate<std::uint8_t>(part.rows * threads_per_row) : nullptr;
    const Screen screen = screens ? Screen(contract(), output.dtype) : Screen();
    const auto launch = [&](auto by_cursor) {
      for_each(part.rows * threads_per_row,
               detail::Evaluate<by_cursor, Array, Finish>{values, finish, part, threads_per_row,
                                                          most_per_thread, results, marks, zeros,
                                                          output, screen});
    };
    if constexpr (IsOutput) {
      const int count = screens && output.suits_cursor ? most_per_thread : 0;
      detail::with_or_without_cursor<detail::Direction::along_row>(values, threads_per_row, count,
                                                                   launch);
    } else {
      launch(std::false_type{});
    }
    return {results, marks, zeros, threads_per_row};
  }

  template <typename Array>
  const Bounded* computed(const Array& values, std::int64_t columns) const {
    return evaluate<false>(values, detail::Unscaled{}, {0, 0, values.rows(), columns},
                           strided_window())
        .bounds;
  }

  // Adds to each total the error that a running sum of its terms makes, measured on the CPU.
  // `totals` are those of each row, or of each column, of a part of `terms`.
  template <typename Total, typename Array>
  const Total* with_yardsticks(const Total* totals, const Array& terms, const WarpcheckWindow& part,
                               detail::Direction direction, Summation summation) const {
    const bool is_by_rows = direction == detail::Direction::along_row;
    Bounded* const on_device =
        evaluate<false>(terms, detail::Unscaled{}, part, strided_window()).bounds;
    if (sample()->is_rough)
      return detail::with_rough_yardsticks(*this, totals, on_device, part, is_by_rows);
    std::vector<Total> sums = download(totals, is_by_rows ? part.rows : part.columns);
    const std::vector<Bounded> all = download(on_device, part.rows * part.columns);
    release(on_device);
    std::vector<double> addends(is_by_rows ? part.columns : part.rows);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      for (std::size_t k = 0; k < addends.size(); ++k)
        addends[k] = all[is_by_rows ? i * part.columns + k : k * part.columns + i].value;
      sums[i].add_error(yardstick_of(addends, summation));
    }
    return upload(sums);
  }

  // What the subject wrote to this part of an output, or an absent window if it cannot be screened.
  detail::StridedWindow to_screen(const char* output, const WarpcheckWindow& part) const {
    if (oracle_call.launched == nullptr) return strided_window();
    const TensorView<max_rank> written(CaseView(*oracle_call.launched).tensor(output));
    if (!written.is_plane()) return strided_window();
    return {written, part.row, part.column, detail::as_matrix, dummy_word};
  }

  // Hands an output's bounds to the harness, a piece at a time.
  template <typename Array, typename Finish>
  void emit(const char* output, const Array& values, const Finish& finish,
            std::int64_t first_column) const {
    static_assert(sizeof(Bounded) == sizeof(WarpcheckBound));
    if (!wants(output)) return;
    *has_stated = true;
    narrowed(tensor(output).ndim < 2 ? 1 : window.columns).in_pieces(true, [&](const Rows& piece) {
      WarpcheckWindow part = piece.window;
      const WarpcheckWindow own{part.row - window.row, part.column - window.column, part.rows,
                                part.columns};
      part.column += first_column;
      const Evaluated stated = evaluate<true>(values, finish, own, to_screen(output, part));
      oracle_call.emit_with_zeros(oracle_call.harness, output, &part,
                                  reinterpret_cast<const WarpcheckBound*>(stated.bounds),
                                  stated.marks, stated.threads_per_row, stated.zeros);
    });
  }

  detail::Amax* amax_;
};

}  // namespace warpcheck
