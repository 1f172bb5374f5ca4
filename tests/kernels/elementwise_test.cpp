#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/batchnorm.hpp"
#include "kernels/cast.hpp"
#include "kernels/difference_of_squares.hpp"
#include "kernels/geglu.hpp"
#include "tests/kernels/array.hpp"
#include "tests/kernels/problem.hpp"

namespace warpcheck::kernels {
namespace {

using std::int64_t;

// The operations on vectors take the first row.
constexpr Problem problems[] = {
    {"empty", 3, 0},
    {"skinny", 701, 3},
    {"aligned", 6, 1048},
    {"prime_width", 6, 1031},
    {"ragged_ends", 1, 1048, {.offset = 3}, {.offset = 3}},
    {"unequal_alignment", 3, 528, {.offset = 1}, {.padding = 3}},
    {"strided", 36, 70, {.padding = 1, .transposed = true}, {.spacing = 3}},
    {"column_major", 72, 9, {.transposed = true}, {.transposed = true}},
};

class Elementwise : public KernelTest, public testing::WithParamInterface<Problem> {
 protected:
  static Array input(Type type, int64_t rows, int64_t columns, double low = -2) {
    Array array(type, rows, columns, GetParam().input);
    array.fill_uniform(low);
    return array;
  }
  static Array output(Type type, int64_t rows, int64_t columns) {
    return {type, rows, columns, GetParam().output};
  }
  static testing::Message types(Type from, Type to) {
    return testing::Message() << static_cast<int>(from) << " to " << static_cast<int>(to);
  }

  int64_t rows_ = GetParam().rows;
  int64_t columns_ = GetParam().columns;
};

double gelu(double a) {
  return a / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (a + 0.044715 * a * a * a)));
}

TEST_P(Elementwise, GegluForwardMatchesLoops) {
  for (const Type from : float_types) {
    for (const Type to : all_types) {
      const Array x = input(from, rows_, 2 * columns_);
      Array y = output(to, rows_, columns_);
      Scalars scalars(to);
      ASSERT_EQ(
          geglu_forward({rows_, columns_, x.matrix(), y.matrix(), scalars.scaling()}, nullptr),
          cudaSuccess);
      const auto expected = [&](int64_t n, int64_t h) {
        return gelu(x(n, h)) * x(n, columns_ + h);
      };
      EXPECT_TRUE(scalars.hold(y, expected, slack)) << types(from, to);
    }
  }
}

TEST_P(Elementwise, GegluBackwardMatchesFiniteDifferences) {
  constexpr double step = 1e-5;
  for (const Type from : float_types) {
    for (const Type to : float_types) {
      const Array x = input(from, rows_, 2 * columns_);
      const Array dy = input(from, rows_, columns_);
      Array dx = output(to, rows_, 2 * columns_);
      ASSERT_EQ(geglu_backward({rows_, columns_, x.matrix(), dy.matrix(), dx.matrix()}, nullptr),
                cudaSuccess);
      const auto expected = [&](int64_t n, int64_t h) {
        if (h >= columns_) return dy(n, h - columns_) * gelu(x(n, h - columns_));
        const double slope = (gelu(x(n, h) + step) - gelu(x(n, h) - step)) / (2 * step);
        return slope * dy(n, h) * x(n, columns_ + h);
      };
      EXPECT_TRUE(dx.holds(expected, slack)) << types(from, to);
    }
  }
}

TEST_P(Elementwise, CastMatchesLoops) {
  Array scale_inv(Type::f32, 1, 1);
  scale_inv.fill([](int64_t, int64_t) { return -1.5; });
  for (const Type from : all_types) {
    for (const Type to : all_types) {
      const Array x = input(from, 1, columns_);
      Array y = output(to, 1, columns_);
      Scalars scalars(to);
      ASSERT_EQ(
          cast({columns_, x.vector(), y.vector(), scale_inv.floats(), scalars.scaling()}, nullptr),
          cudaSuccess);
      const double factor = is_fp8(from) ? scale_inv(0, 0) : 1;
      const auto expected = [&](int64_t, int64_t i) { return x(0, i) * factor; };
      EXPECT_TRUE(scalars.hold(y, expected, is_fp8(to) ? 1e-6 : 0)) << types(from, to);
    }
  }
}

TEST_P(Elementwise, DifferenceOfSquaresRoundsEachStep) {
  for (const Type type : float_types) {
    const Array x = input(type, 1, columns_);
    const Array y = input(type, 1, columns_);
    Array z = output(type, 1, columns_);
    ASSERT_EQ(difference_of_squares({columns_, x.vector(), y.vector(), z.vector()}, nullptr),
              cudaSuccess);
    z.download();
    for (int64_t i = 0; i < columns_; ++i) {
      const double t = rounded(x(0, i) + 1, type);
      ASSERT_EQ(z(0, i), rounded(rounded(t + y(0, i), type) * rounded(t - y(0, i), type), type))
          << i << ", " << types(type, type);
    }
  }
}

// Rows are axis K and columns axis W, and the parameters vary along one of them or both.
TEST_P(Elementwise, BatchnormMatchesLoopsAndKeepsNan) {
  for (const Type type : float_types) {
    for (const std::pair<int, int>& varies : {std::pair{1, 0}, {0, 1}, {1, 1}}) {
      Array x = input(type, rows_, columns_);
      x.fill([&](int64_t k, int64_t w) { return (k + w) % 11 == 1 ? NAN : x(k, w); });
      const Array parameters[] = {input(type, rows_, columns_), input(type, rows_, columns_, 0.1),
                                  input(type, rows_, columns_), input(type, rows_, columns_)};
      Array y = output(type, rows_, columns_);
      const auto view = [](const Array& array, std::pair<int, int> along = {1, 1}) {
        const Matrix m = array.matrix();
        return Tensor{
            m.data, m.type, {0, 0, m.row_stride * along.first, 0, m.column_stride * along.second}};
      };
      ASSERT_EQ(batchnorm_clamp({{1, 1, rows_, 1, columns_},
                                 view(x),
                                 view(parameters[0], varies),
                                 view(parameters[1], varies),
                                 view(parameters[2], varies),
                                 view(parameters[3], varies),
                                 view(y),
                                 0.25F,
                                 -2.0F,
                                 1.5F},
                                nullptr),
                cudaSuccess);
      const auto expected = [&](int64_t k, int64_t w) {
        const auto at = [&](int i) { return parameters[i](k * varies.first, w * varies.second); };
        return std::clamp(at(2) * (x(k, w) - at(0)) / std::sqrt(at(1) + 0.25) + at(3), -2.0, 1.5);
      };
      EXPECT_TRUE(y.holds(expected, slack)) << types(type, type);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Paths, Elementwise, testing::ValuesIn(problems),
                         testing::PrintToStringParamName());

// x has the axes in the opposite order to y, so no two of them merge.
TEST_F(KernelTest, BatchnormWalksFiveAxes) {
  constexpr int64_t size = 2 * 3 * 4 * 5 * 6;
  Array x(Type::f32, 1, size);
  x.fill_uniform();
  Array constants(Type::f32, 1, 2);
  constants.fill([](int64_t, int64_t i) { return static_cast<double>(i); });
  const ConstTensor zero{constants.floats()};
  const ConstTensor one{constants.floats() + 1};
  Array y(Type::f32, 1, size);
  ASSERT_EQ(batchnorm_clamp({{2, 3, 4, 5, 6},
                             {x.floats(), Type::f32, {1, 2, 6, 24, 120}},
                             zero,
                             one,
                             one,
                             zero,
                             {y.floats(), Type::f32, {360, 120, 30, 6, 1}},
                             0.0F,
                             -9.0F,
                             9.0F},
                            nullptr),
            cudaSuccess);
  const auto expected = [&](int64_t, int64_t i) {
    return x(0, i / 360 + i / 120 % 3 * 2 + i / 30 % 4 * 6 + i / 6 % 5 * 24 + i % 6 * 120);
  };
  EXPECT_TRUE(y.holds(expected, slack));
}

TEST_F(KernelTest, DifferenceOfSquaresBetweenCastsStaysNearF32) {
  constexpr int64_t size = 2048;
  Array x(Type::f32, 1, size);
  Array y(Type::f32, 1, size);
  Array wide(Type::f32, 1, size);
  x.fill_uniform(1e-5, 1);
  y.fill_uniform(1e-5, 1);
  ASSERT_EQ(difference_of_squares({size, x.vector(), y.vector(), wide.vector()}, nullptr),
            cudaSuccess);
  wide.download();

  for (const auto& [type, tolerance] : {std::pair{Type::f16, 1e-2}, {Type::bf16, 1e-1}}) {
    const Array narrow[] = {{type, 1, size}, {type, 1, size}, {type, 1, size}};
    Array z(Type::f32, 1, size);
    ASSERT_EQ(cast({size, x.vector(), narrow[0].vector()}, nullptr), cudaSuccess);
    ASSERT_EQ(cast({size, y.vector(), narrow[1].vector()}, nullptr), cudaSuccess);
    ASSERT_EQ(difference_of_squares(
                  {size, narrow[0].vector(), narrow[1].vector(), narrow[2].vector()}, nullptr),
              cudaSuccess);
    ASSERT_EQ(cast({size, narrow[2].vector(), z.vector()}, nullptr), cudaSuccess);
    EXPECT_TRUE(z.holds(wide, tolerance));
  }
}

}  // namespace
}  // namespace warpcheck::kernels
