// Rounding, bit patterns and ULP distance against MPFR and the CUDA headers.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <gtest/gtest.h>
#include <mpfr.h>

#include <algorithm>
#include <cfloat>
#include <random>
#include <vector>

#include "core/dtype.hpp"

namespace warpcheck {
namespace {

// From the formats' definitions, apart from format_of.
struct Definition {
  Dtype dtype;
  int precision;
  int least_exponent;  // Of the smallest subnormal.
  std::uint32_t largest_bits;
  std::uint32_t sign_bit;
};

constexpr Definition definitions[] = {{Dtype::f32, 24, -149, 0x7F7FFFFF, 0x80000000},
                                      {Dtype::f16, 11, -24, 0x7BFF, 0x8000},
                                      {Dtype::bf16, 8, -133, 0x7F7F, 0x8000},
                                      {Dtype::e4m3, 4, -9, 0x7E, 0x80},
                                      {Dtype::e5m2, 3, -16, 0x7B, 0x80}};

void PrintTo(const Definition& format, std::ostream* out) { *out << name_of(format.dtype); }

bool identical(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

class Formats : public testing::TestWithParam<Definition> {
 protected:
  __nv_fp8_interpretation_t fp8_kind() const {
    return dtype == Dtype::e4m3 ? __NV_E4M3 : __NV_E5M2;
  }

  double cuda_decode(std::uint32_t bits) const {
    const auto narrow = static_cast<unsigned short>(bits);
    if (dtype == Dtype::f32) return reinterpret_bits<float>(bits);
    if (dtype == Dtype::f16) return __half2float(__half_raw{narrow});
    if (dtype == Dtype::bf16) return __bfloat162float(__nv_bfloat16_raw{narrow});
    return __half2float(__nv_cvt_fp8_to_halfraw(narrow, fp8_kind()));
  }

  // Only the FP8 conversions can saturate.
  std::uint32_t cuda_encode(double value, bool saturate) const {
    if (dtype == Dtype::f32) return reinterpret_bits<std::uint32_t>(static_cast<float>(value));
    if (dtype == Dtype::f16) return __half_raw(__double2half(value)).x;
    if (dtype == Dtype::bf16) return __nv_bfloat16_raw(__double2bfloat16(value)).x;
    return __nv_cvt_double_to_fp8(value, saturate ? __NV_SATFINITE : __NV_NOSAT, fp8_kind());
  }

  // With no upper limit on the exponent.
  double mpfr_rounded(double value) const {
    const mpfr_exp_t usual = mpfr_get_emin();
    mpfr_set_emin(definition.least_exponent + 1);  // MPFR's significands are in [1/2, 1).
    mpfr_t number;
    mpfr_init2(number, definition.precision);
    mpfr_subnormalize(number, mpfr_set_d(number, value, MPFR_RNDN), MPFR_RNDN);
    mpfr_set_emin(usual);
    const double rounded = mpfr_get_d(number, MPFR_RNDN);
    mpfr_clear(number);
    return rounded;
  }

  // Every finite non-negative pattern. For f32, both ends of every binade and a sample.
  std::vector<std::uint32_t> patterns() const {
    std::vector<std::uint32_t> all;
    if (dtype != Dtype::f32) {
      for (std::uint32_t bits = 0; bits <= definition.largest_bits; ++bits) all.push_back(bits);
      return all;
    }
    for (std::uint32_t exponent = 0; exponent < 255; ++exponent) {
      for (const std::uint32_t fraction : {0, 1, 2, 0x7FFFFE, 0x7FFFFF}) {
        all.push_back(exponent << 23 | fraction);
      }
    }
    std::mt19937 random(1);
    for (int i = 0; i < 20'000; ++i) all.push_back(random() % definition.largest_bits);
    return all;
  }

  // Each value, each tie, the doubles and floats next to them, the limits, and a sample.
  std::vector<double> probes() const {
    std::vector<double> all = {INFINITY, DBL_MAX, DBL_MIN, DBL_TRUE_MIN, 0x1p128, 0x1p129, NAN};
    for (const std::uint32_t bits : patterns()) {
      const double value = cuda_decode(bits);
      const double gap = bits < definition.largest_bits ? cuda_decode(bits + 1) - value
                                                        : value - cuda_decode(bits - 1);
      for (const double centre : {value, value + gap / 2}) {
        const auto single = static_cast<float>(centre);
        all.insert(all.end(), {centre, std::nextafter(centre, 0), std::nextafter(centre, DBL_MAX),
                               std::nextafter(single, 0.0F), std::nextafter(single, INFINITY)});
      }
    }
    std::mt19937_64 random(2);
    for (int i = 0; i < 30'000; ++i) {
      all.push_back(reinterpret_bits<double>(random()));
      all.push_back(reinterpret_bits<float>(static_cast<std::uint32_t>(random())));
      const auto significand = static_cast<double>(random() >> 11);
      all.push_back(std::ldexp(significand, static_cast<int>(random() % 48) - 80));
    }
    for (std::size_t i = all.size(); i-- > 0;) all.push_back(-all[i]);
    return all;
  }

  const Definition definition = GetParam();
  const Dtype dtype = definition.dtype;
  const Format format = format_of(dtype);
};

TEST_P(Formats, HaveTheLimitsOfTheirDefinitions) {
  EXPECT_EQ(format.largest, cuda_decode(definition.largest_bits));
  EXPECT_EQ(format.smallest(), cuda_decode(1));
  EXPECT_EQ(format.smallest_normal(), cuda_decode(1U << (definition.precision - 1)));
  EXPECT_EQ(1 + 2 * format.unit_roundoff(), cuda_decode(cuda_encode(1, false) + 1));
}

TEST_P(Formats, DecodeAsCudaDoesAndEncodeBack) {
  std::vector<std::uint32_t> all = patterns();
  // Infinity and NaNs.
  for (std::uint32_t i = 1; i < 1024 + 1; ++i) {
    if (definition.largest_bits + i < definition.sign_bit)
      all.push_back(definition.largest_bits + i);
  }
  for (const std::uint32_t magnitude : all) {
    for (const std::uint32_t bits : {magnitude, magnitude | definition.sign_bit}) {
      const double value = decode(bits, dtype);
      ASSERT_PRED2(identical, value, cuda_decode(bits)) << bits;
      ASSERT_EQ(encode(value, dtype, false), std::isnan(value) ? definition.sign_bit - 1 : bits);
    }
  }
}

TEST_P(Formats, RoundAsMpfrDoes) {
  const double largest = cuda_decode(definition.largest_bits);
  for (const double value : probes()) {
    const double nearest = mpfr_rounded(value);
    const bool overflows = std::abs(nearest) > largest;
    ASSERT_PRED2(identical, round_to(value, format, false),
                 overflows ? std::copysign(INFINITY, value) : nearest)
        << std::hexfloat << value;
    ASSERT_PRED2(identical, round_to(value, format, true),
                 overflows ? std::copysign(largest, value) : nearest)
        << std::hexfloat << value;
  }
}

TEST_P(Formats, EncodeAsCudaDoes) {
  for (const double value : probes()) {
    for (const bool saturate : {false, is_fp8(dtype)}) {
      // Through values, since the sign and payload of a NaN are free.
      ASSERT_PRED2(identical, cuda_decode(encode(value, dtype, saturate)),
                   cuda_decode(cuda_encode(value, saturate)))
          << std::hexfloat << value;
    }
  }
}

// CUDA has no saturating conversion to the wider formats.
TEST_P(Formats, EncodeWhatTheyRoundTo) {
  for (const double value : probes()) {
    for (const bool saturate : {false, true}) {
      const double rounded = round_to(value, format, saturate);
      ASSERT_PRED2(identical, cuda_decode(encode(value, dtype, saturate)),
                   dtype == Dtype::e4m3 && std::isinf(rounded) ? NAN : rounded)
          << std::hexfloat << value;
    }
  }
}

// Patterns of one sign are in the order of their values, so a distance is a difference of patterns.
TEST_P(Formats, CountUlpsAsStepsBetweenPatterns) {
  const std::vector<std::uint32_t> all = patterns();
  std::mt19937 random(3);
  for (const std::int64_t bits : all) {
    const std::int64_t other = all[random() % all.size()];
    const double value = cuda_decode(bits);
    ASSERT_EQ(ulp_distance(value, -0.0, format), bits);
    ASSERT_EQ(ulp_distance(value, cuda_decode(other), format), std::abs(bits - other));
    ASSERT_EQ(ulp_distance(-value, cuda_decode(other), format), bits + other);
    ASSERT_EQ(ulp_distance(-value, -infinity, format), definition.largest_bits + 1 - bits);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Formats, testing::ValuesIn(definitions));

}  // namespace
}  // namespace warpcheck
