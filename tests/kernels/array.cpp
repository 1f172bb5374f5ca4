#include "tests/kernels/array.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <stdexcept>

namespace warpcheck::kernels {
namespace {

constexpr unsigned char poison = 0xFF;  // NaN in all five types.

struct Format {
  double relative_error;  // Half an ULP of a normal value.
  double absolute_error;  // Half the smallest subnormal.
  double saturation;
};

constexpr Format formats[] = {{0x1p-24, 0x1p-150, HUGE_VAL},
                              {0x1p-11, 0x1p-25, HUGE_VAL},
                              {0x1p-8, 0x1p-134, HUGE_VAL},
                              {0x1p-4, 0x1p-10, 448},
                              {0x1p-3, 0x1p-17, 57344}};

template <typename Body>
auto with_type(Type type, const Body& body) {
  if (type == Type::f16) return body(__half{});
  if (type == Type::bf16) return body(__nv_bfloat16{});
  if (type == Type::e4m3) return body(__nv_fp8_e4m3{});
  if (type == Type::e5m2) return body(__nv_fp8_e5m2{});
  return body(float{});
}

void encode(double value, Type type, void* to) {
  with_type(type, [&](auto zero) {
    const auto element = static_cast<decltype(zero)>(static_cast<float>(value));
    std::memcpy(to, &element, sizeof element);
  });
}

double decode(const void* from, Type type) {
  return with_type(type, [&](auto element) {
    std::memcpy(static_cast<void*>(&element), from, sizeof element);
    return static_cast<float>(element);
  });
}

void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

}  // namespace

void KernelTest::SetUp() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) GTEST_SKIP() << "no GPU";
}

double rounded(double value, Type type) {
  float storage = 0;
  encode(value, type, &storage);
  return decode(&storage, type);
}

Array::Array(Type type, std::int64_t rows, std::int64_t columns, Layout layout)
    : type_(type), rows_(rows), columns_(columns), offset_(layout.offset) {
  const std::int64_t leading =
      (layout.transposed ? rows : columns) * layout.spacing + layout.padding;
  row_stride_ = layout.transposed ? layout.spacing : leading;
  column_stride_ = layout.transposed ? leading : layout.spacing;
  constexpr int elements_after = 16;
  const std::int64_t span = leading * (layout.transposed ? columns : rows);
  bytes_.assign((offset_ + span + elements_after) * size_of(type), poison);

  void* device = nullptr;
  require(cudaMalloc(&device, bytes_.size()));
  device_.reset(device, [](void* memory) { cudaFree(memory); });
  require(cudaMemcpy(device, bytes_.data(), bytes_.size(), cudaMemcpyHostToDevice));
}

std::int64_t Array::index(std::int64_t row, std::int64_t column) const {
  return (offset_ + row * row_stride_ + column * column_stride_) * size_of(type_);
}

void Array::fill(const Values& values) {
  for (std::int64_t row = 0; row < rows_; ++row) {
    for (std::int64_t column = 0; column < columns_; ++column) {
      encode(values(row, column), type_, &bytes_[index(row, column)]);
    }
  }
  require(cudaMemcpy(device_.get(), bytes_.data(), bytes_.size(), cudaMemcpyHostToDevice));
}

void Array::fill_uniform(double low, double high) {
  static std::mt19937 engine;
  std::uniform_real_distribution<double> distribution(low, high);
  fill([&](std::int64_t, std::int64_t) { return distribution(engine); });
}

double Array::operator()(std::int64_t row, std::int64_t column) const {
  return decode(&bytes_[index(row, column)], type_);
}

void Array::download() {
  require(cudaMemcpy(bytes_.data(), device_.get(), bytes_.size(), cudaMemcpyDeviceToHost));
}

testing::AssertionResult Array::holds(const Values& expected, double slack) {
  download();
  const Format& format = formats[static_cast<int>(type_)];
  std::vector<unsigned char> gaps = bytes_;
  for (std::int64_t row = 0; row < rows_; ++row) {
    for (std::int64_t column = 0; column < columns_; ++column) {
      const double want = std::clamp(expected(row, column), -format.saturation, format.saturation);
      const double got = (*this)(row, column);
      const double allowed = slack + format.absolute_error + format.relative_error * std::abs(want);
      if (std::isnan(want) ? !std::isnan(got) : !(std::abs(got - want) <= allowed)) {
        return testing::AssertionFailure()
               << "[" << row << "," << column << "] = " << got << ", expected " << want;
      }
      std::fill_n(&gaps[index(row, column)], size_of(type_), poison);
    }
  }
  if (std::ranges::count(gaps, poison) != std::ssize(gaps)) {
    return testing::AssertionFailure() << "a gap was written";
  }
  return testing::AssertionSuccess();
}

Matrix Array::matrix() const {
  return {static_cast<char*>(device_.get()) + index(0, 0), type_, row_stride_, column_stride_};
}

Vector Array::vector() const { return {matrix().data, type_, column_stride_}; }

float* Array::floats() const { return static_cast<float*>(matrix().data); }

Scalars::Scalars(Type output)
    : is_fp8_(is_fp8(output)), scale_(is_fp8_ ? -200 : 1), values_(Type::f32, 1, 3) {
  values_.fill([&](std::int64_t, std::int64_t i) { return i == 0 ? scale_ : 1e30; });
}

Fp8Scaling Scalars::scaling() const {
  if (!is_fp8_) return {};
  return {values_.floats(), values_.floats() + 1, values_.floats() + 2};
}

testing::AssertionResult Scalars::hold(Array& y, const Array::Values& expected, double slack) {
  double amax = 0;
  const auto scaled = [&](std::int64_t row, std::int64_t column) {
    const double value = expected(row, column);
    amax = std::max(amax, std::abs(value));
    return value * scale_;
  };
  testing::AssertionResult result = y.holds(scaled, slack * std::abs(scale_));
  if (!result || !is_fp8_) return result;
  const double scalars[] = {scale_, amax, 1 / scale_};
  return values_.holds([&](std::int64_t, std::int64_t i) { return scalars[i]; }, slack)
         << " among scale, amax and scale_inv";
}

}  // namespace warpcheck::kernels
