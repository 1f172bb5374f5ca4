// Device arrays for comparing the kernels with plain loops, without the harness.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "kernels/types.hpp"

namespace warpcheck::kernels {

inline constexpr Type float_types[] = {Type::f32, Type::f16, Type::bf16};
inline constexpr Type all_types[] = {Type::f32, Type::f16, Type::bf16, Type::e4m3, Type::e5m2};

// Skips where there is no device.
class KernelTest : public testing::Test {
 protected:
  void SetUp() override;
};

struct Layout {
  std::int64_t offset = 0;   // Elements before the first.
  std::int64_t padding = 0;  // Elements after each row, or each column if transposed.
  std::int64_t spacing = 1;  // Between neighbours along the faster axis.
  bool transposed = false;
};

// A matrix whose storage, gaps included, starts as NaN. A vector is a matrix of one row.
class Array {
 public:
  using Values = std::function<double(std::int64_t row, std::int64_t column)>;

  Array(Type type, std::int64_t rows, std::int64_t columns, Layout layout = {});

  void fill(const Values& values);
  void fill_uniform(double low = -2, double high = 1);

  // The value as of the last fill or download.
  double operator()(std::int64_t row, std::int64_t column) const;
  void download();

  // Downloads. Each element must be within one rounding and `slack` of `expected`, which FP8
  // saturates, and the gaps must be untouched.
  testing::AssertionResult holds(const Values& expected, double slack);

  Matrix matrix() const;
  Vector vector() const;
  float* floats() const;

 private:
  std::int64_t index(std::int64_t row, std::int64_t column) const;

  Type type_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t offset_;
  std::int64_t row_stride_;
  std::int64_t column_stride_;
  std::vector<unsigned char> bytes_;
  std::shared_ptr<void> device_;
};

// The scalars of an output. Its scale is negative for FP8 and 1 otherwise.
class Scalars {
 public:
  explicit Scalars(Type output);

  Fp8Scaling scaling() const;
  // Checks y against the unscaled `expected`, and for FP8 amax and scale_inv too.
  testing::AssertionResult hold(Array& y, const Array::Values& expected, double slack);

 private:
  bool is_fp8_;
  double scale_;
  Array values_;
};

// The nearest value of the type.
double rounded(double value, Type type);

}  // namespace warpcheck::kernels
