// Bounds a product whose factors a kernel may multiply in any order and grouping.
//
// Rounding after each `*` would bound only the order in which the oracle wrote them. Another order
// may round where that one is exact, or overflow where it does not. So `a * b * c` only collects
// its factors, in a Factors<3>, and the bound is worked out when that is converted to Bounded.
// Product has the general rule, and Factors a shortcut for the usual case.
#pragma once

#include <cstdlib>

#include "oracles/rules/bounded.hpp"

namespace warpcheck {

template <int Count>
struct Factors;

// A running product of any number of factors. Beside the value, it tracks how many roundings the
// worst order makes, and how large and how small a partial product can be.
class Product {
 public:
  Product() = default;
  WARPCHECK_PORTABLE explicit Product(Bounded factor) { *this *= factor; }
  template <int Count>
  WARPCHECK_PORTABLE Product(const Factors<Count>& factors) {
    for (const Bounded& factor : factors.all) *this *= factor;
  }
  Product(int) = delete;

  WARPCHECK_PORTABLE Product& operator*=(Bounded factor) {
    const double reach = factor.reach();
    if (!is_finite(reach)) {
      unbounded_ = unbounded_ || factor.is_unbounded();
      if (!factor.is_unbounded()) non_finite_ *= factor.value;
      return *this;
    }
    error_ = error_ * reach + fabs(value_) * factor.error;
    value_ *= factor.value;
    if (reach == 1 && factor.error == 0) return *this;
    // A product of short significands is exact in float64, so this test is never fooled.
    is_exact_ = is_exact_ && factor.error == 0 && arithmetic().step.fits(value_);
    ++factors_;
    inexact_factors_ += factor.is_power_of_two() ? 0 : 1;
    zero_ = zero_ || reach == 0;
    // Factors lie on either side of 1 at random, so a CPU would mispredict branches here.
    growth_ *= greater_size(reach, 1);
    large_factors_ += static_cast<int>(reach > 1);
    shrinkage_ *= lesser_size(factor.least(), 1);
    return *this;
  }

  WARPCHECK_PORTABLE operator Bounded() const {
    const Rounding& step = arithmetic().step;
    if (is_nan(non_finite_) || (non_finite_ != 1 && zero_)) return {not_a_number, 0};
    if (unbounded_) return Bounded::unbounded();
    // No partial product is above growth_ or below shrinkage_.
    const bool may_underflow = shrinkage_ * (1 - factors_ * step.unit) < step.smallest_normal;
    if (non_finite_ != 1)
      return may_underflow ? Bounded::unbounded() : Bounded(non_finite_ * value_, 0);
    if (factors_ <= 1) return {value_, error_};
    const int roundings = is_exact_ ? 0 : inexact_factors_ - 1 + (is_narrow(step) ? 1 : 0);
    // (1 + u)^n - 1 <= n u (1 + n u) while n u <= 1.
    const double relative = roundings * step.unit * (1 + roundings * step.unit);
    const double peak = large_factors_ > 1 ? growth_ : fabs(value_) + error_;
    if (peak * (1 + relative) > step.largest) return Bounded::unbounded();
    if (is_narrow(step) && growth_ > step.largest) return Bounded::unbounded();
    if (zero_) return {0, 0};
    // What a partial product loses to underflow is multiplied by the remaining factors.
    const double underflow =
        may_underflow ? step.underflow * (factors_ == 2 ? 1 : (factors_ - 1) * growth_) : 0;
    return {value_, error_ + relative * (fabs(value_) + error_) + underflow * (1 + relative)};
  }

  // For factors that multiply something else in turn. Each may then round, even where their own
  // product is exact.
  WARPCHECK_PORTABLE Bounded in_turn() const {
    Product apart = *this;
    apart.is_exact_ = is_exact_ && inexact_factors_ <= 1;
    return apart;
  }
  WARPCHECK_PORTABLE bool is_one() const {
    return factors_ == 0 && value_ == 1 && non_finite_ == 1 && !unbounded_;
  }
  WARPCHECK_PORTABLE int factors() const { return factors_; }
  WARPCHECK_PORTABLE double growth() const { return growth_; }
  WARPCHECK_PORTABLE double shrinkage() const { return shrinkage_; }

 private:
  // Factors are fp32 at most, so only a narrower step rounds one that a power of two multiplies.
  WARPCHECK_PORTABLE static bool is_narrow(const Rounding& step) { return step.unit > 0x1p-24; }

  double value_ = 1;  // Of the finite factors.
  double error_ = 0;
  double non_finite_ = 1;    // Of the infinite and NaN ones.
  double growth_ = 1;        // The product of the magnitudes above 1.
  double shrinkage_ = 1;     // The product of those below 1.
  int factors_ = 0;          // Other than 1 and -1.
  int inexact_factors_ = 0;  // Other than powers of two, which multiply exactly.
  int large_factors_ = 0;    // Of a magnitude above 1.
  bool is_exact_ = true;     // The significands are so short that no multiplication rounds.
  bool zero_ = false;
  bool unbounded_ = false;
};

WARPCHECK_PORTABLE Product operator*(Product a, Bounded b) { return a *= b; }

namespace detail {

// The general rule, which Factors falls back on.
WARPCHECK_PORTABLE Bounded product_of(const Bounded* factors, int count) {
  Product product;
  WARPCHECK_UNROLL(1)
  for (int i = 0; i < count; ++i) product *= factors[i];
  return product;
}

// For errors, whose last bit does not matter.
WARPCHECK_PORTABLE double multiply_add(double a, double b, double c) {
#ifdef __CUDA_ARCH__
  return fma(a, b, c);
#else
  return a * b + c;
#endif
}

// 0 if the factor has no fraction bits and no error, as an exact power of two, and else 1.
WARPCHECK_PORTABLE int is_inexact(Bounded factor) {
  const std::uint64_t bits = (reinterpret_bits<std::uint64_t>(factor.value) & ~0ULL >> 12) |
                             (reinterpret_bits<std::uint64_t>(factor.error) & ~0ULL >> 1);
  return static_cast<int>(std::min(static_cast<std::uint32_t>(bits | bits >> 32), 1U));
}

// Adds how many binades lie between `value` and 1.
WARPCHECK_PORTABLE unsigned add_binades(unsigned sum, double value) {
#ifdef __CUDA_ARCH__
  return __usad(exponent_of(value) + 1023, 1023, sum);
#else
  return sum + std::abs(exponent_of(value));
#endif
}

}  // namespace detail

// What `a * b * c` is until it is used. It comes to the same as a Product, in a quarter of the
// instructions where steps are fp32 and no partial product can leave the normal range.
template <int Count>
struct Factors {
  Bounded all[Count];

  WARPCHECK_PORTABLE operator Bounded() const {
    constexpr double unit = 0x1p-24;
    constexpr std::uint32_t beyond_fp32 =
        (1U << 29) - 1;  // A double has 52 - 23 more fraction bits.
    double value = all[0].value;
    double error = all[0].error;
    unsigned binades = 0;
    std::uint32_t low_bits = 0;
    int roundings = -1;  // n inexact factors take n - 1 multiplications that round.
    WARPCHECK_UNROLL(Count)
    for (int i = 0; i < Count; ++i) {
      const Bounded& factor = all[i];
      if (i > 0) {
        error = detail::multiply_add(error, factor.reach(), fabs(value) * factor.error);
        value *= factor.value;
      }
      binades = detail::add_binades(binades, factor.value);
      low_bits |= static_cast<std::uint32_t>(reinterpret_bits<std::uint64_t>(value));
      roundings += detail::is_inexact(factor);
    }
    // With so small an error, the factors' ends move no partial product by more than a binade.
    if (static_cast<int>(binades) + Count > arithmetic().safe_binades ||
        !(2 * error <= fabs(value))) [[unlikely]] {
      if (value == 0 && error == 0 && is_plainly_zero()) return {0, 0};
      // The copy alone has its address taken, and so needs memory on a GPU.
      const Factors copy = *this;
      return detail::product_of(copy.all, Count);
    }
    if (error == 0 && (low_bits & beyond_fp32) == 0) roundings = 0;
    // n u (1 + n u), as in Product.
    const double relative = detail::multiply_add(roundings, unit * unit, unit) * roundings;
    return {value, detail::multiply_add(relative, fabs(value) + error, error)};
  }

  // Whether a factor is exactly zero, and the others cannot overflow before they meet it.
  WARPCHECK_PORTABLE bool is_plainly_zero() const {
    bool has_zero = false;
    double growth = 1;
    WARPCHECK_UNROLL(Count)
    for (const Bounded& factor : all) {
      has_zero = has_zero || factor.reach() == 0;
      growth *= greater_size(factor.reach(), 1);
    }
    return has_zero && growth < power_of_two(arithmetic().safe_binades);
  }
};

WARPCHECK_PORTABLE Factors<2> operator*(Bounded a, Bounded b) { return {{a, b}}; }

WARPCHECK_PORTABLE Factors<2> squared(Bounded x) { return x * x; }

template <int Count>
WARPCHECK_PORTABLE Factors<Count + 1> operator*(const Factors<Count>& factors, Bounded last) {
  Factors<Count + 1> longer;
  WARPCHECK_UNROLL(Count)
  for (int i = 0; i < Count; ++i) longer.all[i] = factors.all[i];
  longer.all[Count] = last;
  return longer;
}

}  // namespace warpcheck
