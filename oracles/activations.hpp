// Activations and their gradients, for one Bounded and for arrays. GELU's tanh form is in
// functions.hpp.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "oracles/exponential.hpp"
#include "oracles/expressions.hpp"

namespace warpcheck {

// Covers x / (1 + exp(-x)) too.
WARPCHECK_PORTABLE Product silu(Bounded x) { return x * sigmoid(x); }

// The halving is a factor of its own, since it may come first and underflow, or last.
WARPCHECK_PORTABLE Product gelu_erf(Bounded x) {
  const Bounded cdf = normal_cdf(x);
  return x * 0.5 * Bounded(2 * cdf.value, 2 * cdf.error);
}

// NaN stays NaN.
WARPCHECK_PORTABLE Bounded relu(Bounded x) {
  if (x.is_unbounded() || is_nan(x.value) || x.value > 0) return x;
  return {0, fmax(0.0, x.value + x.error)};
}

// The gradients take that of the activation's result, as factors that may join in any order.

// s (1 + x (1 - s)) with s = sigmoid(x).
WARPCHECK_PORTABLE Product silu_gradient(Bounded x, Product upstream) {
  const Bounded s = sigmoid(x);
  const Bounded rest = x * (1.0 - s);
  Bounded inner = 1.0 + rest;
  // Multiplied out, as dy s + dy x s (1 - s), each term is rounded before the two cancel.
  if (is_finite(inner.reach())) inner.error += arithmetic().step.unit * (3 * rest.reach() + 1);
  return upstream * s * inner;
}

// cdf(x) + x exp(-x^2 / 2) / sqrt(2 pi).
WARPCHECK_PORTABLE Product gelu_erf_gradient(Bounded x, Product upstream) {
  const Bounded cdf = normal_cdf(x);
  // The density is zero there, also where x^2 overflows.
  if (x.least() > 16 && is_finite(x.value)) return upstream * cdf;
  if (!is_finite(x.reach())) return upstream * (x * 0.0);
  // The exponent may be the square of x / sqrt(2), which has two roundings in each factor.
  const Bounded exponent = inexact(x * x * -0.5, 4 * arithmetic().step.unit);
  // The constant is often spelled as a product of two.
  const Bounded constant = inexact({0.3989422804014327, 0}, 3 * arithmetic().step.unit);
  return upstream * (cdf + x * exponential(exponent) * constant);
}

// The slope at zero is zero. Kernels select or multiply, so a NaN in either input may be dropped.
WARPCHECK_PORTABLE Product relu_gradient(Bounded x, Product upstream) {
  if (x.value - x.error > 0) return upstream;
  if (is_nan(x.value) || x.is_unbounded() || !is_finite(Bounded(upstream).reach())) {
    return Product(Bounded::unbounded());
  }
  return upstream * Bounded(x.value > 0 ? 1 : 0, x.value + x.error > 0 ? 1 : 0);
}

WARPCHECK_ARRAY_FUNCTION(exponential)
WARPCHECK_ARRAY_FUNCTION(sigmoid)
WARPCHECK_ARRAY_FUNCTION(silu)
WARPCHECK_ARRAY_FUNCTION(gelu_erf)
WARPCHECK_ARRAY_FUNCTION(relu)

enum class Activation { gelu_tanh, gelu_erf, silu, relu };

// The signature's entry for the attribute that activation_named reads.
inline const std::string activation_kinds = R"("kind": ["gelu_tanh", "gelu_erf", "silu", "relu"])";

inline Activation activation_named(std::string_view word) {
  if (word == "gelu_tanh") return Activation::gelu_tanh;
  if (word == "gelu_erf") return Activation::gelu_erf;
  if (word == "silu") return Activation::silu;
  if (word == "relu") return Activation::relu;
  throw std::invalid_argument("there is no activation '" + std::string(word) + "'");
}

namespace detail {

struct Activated {
  Activation kind;

  WARPCHECK_PORTABLE Product operator()(const Bounded& x) const {
    if (kind == Activation::gelu_tanh) return gelu(x);
    if (kind == Activation::gelu_erf) return gelu_erf(x);
    return kind == Activation::silu ? silu(x) : Product(relu(x));
  }
};

struct ActivationGradient {
  Activation kind;

  template <typename Scalar>
  WARPCHECK_PORTABLE Product operator()(const Bounded& x, const Scalar& dy) const {
    const Product upstream(dy);
    if (kind == Activation::gelu_tanh) return upstream * gelu_derivative(x);
    if (kind == Activation::gelu_erf) return gelu_erf_gradient(x, upstream);
    return kind == Activation::silu ? silu_gradient(x, upstream) : relu_gradient(x, upstream);
  }
};

}  // namespace detail

template <typename Array>
auto activation(Activation kind, const Array& x) {
  return x.unaryExpr(detail::Activated{kind});
}

// dy times the activation's derivative at x.
template <typename Array, typename Upstream>
auto activation_gradient(Activation kind, const Array& x, const Upstream& dy) {
  return bounded(x).binaryExpr(dy, detail::ActivationGradient{kind});
}

}  // namespace warpcheck
