// RMSNorm and its gradient over the rows of a window. LayerNorm's gradient shares two terms.
#pragma once

#include <utility>

#include "oracles/rows.hpp"

namespace warpcheck {

template <typename Result, typename PerRow>
struct RmsNormalized {
  Result y;
  PerRow rsigma;
};

// rsigma = (mean of x^2 + eps)^-1/2, and y = x rsigma gamma.
template <typename Input, typename Gain>
auto rmsnorm(const Rows& rows, const Input& input, const Gain& gamma, Bounded eps) {
  const auto x = bounded(input);
  const Bounded width = static_cast<double>(rows.window.columns);
  const auto rsigma =
      rows.keep_per_row(inverse_sqrt(total(rows.bounded_sum(x * x) * reciprocal(width)) + eps));
  auto y = x * rsigma * bounded(gamma);
  return RmsNormalized<decltype(y), decltype(rsigma)>{y, rsigma};
}

namespace detail {

// Kernels may take rsigma out of the sum, which is then 1 / rsigma times larger.
struct WithoutRsigma {
  WARPCHECK_PORTABLE Sum operator()(const Sum& sum, const Bounded& rsigma) const {
    return with_headroom(sum, 1 / rsigma.least());
  }
};

// The factor that cancels one rsigma. Stored in f16, rsigma may be 0, which needs no cancelling, or
// infinite, where the usual forms disagree.
struct Sigma {
  WARPCHECK_PORTABLE Bounded operator()(const Bounded& rsigma) const {
    if (rsigma.is_zero()) return {1, 0};
    return rsigma.value == infinity ? Bounded::unbounded() : reciprocal(rsigma);
  }
};

struct RoundedOnceMore {
  WARPCHECK_PORTABLE Bounded operator()(const Bounded& dx) const {
    return is_finite(dx.reach()) && !dx.is_zero() ? inexact(dx, arithmetic().step.unit) : dx;
  }
};

// A kernel that multiplies by rsigma / H last adds its terms H / rsigma times larger, and their sum
// may overflow where none of them does.
struct WithRoomToAdd {
  double terms, width;

  WARPCHECK_PORTABLE Bounded operator()(const Bounded& term, const Bounded& rsigma) const {
    const double peak = terms * width * term.reach();
    const bool may_overflow = peak > arithmetic().step.largest * rsigma.least();
    return may_overflow && is_finite(term.value) && !rsigma.is_zero() ? Bounded::unbounded() : term;
  }
};

// rsigma w, and rsigma z mean(w z) with z = x rsigma.
template <typename Input, typename Weighted, typename PerRow>
auto gradient_terms(const Rows& rows, const Input& x, const Weighted& w, const PerRow& rsigma) {
  const Bounded width = static_cast<double>(rows.window.columns);
  const Bounded per_width = reciprocal(width);
  const auto sum = rows.bounded_sum(w * x * rsigma).binaryExpr(rsigma, WithoutRsigma{});
  const auto mean = rows.keep_per_row(total(sum * per_width));
  const auto sigma = rows.keep_per_row(rsigma.unaryExpr(Sigma{}));
  // The factors that cancel stand for two other usual forms, with their roundings and their range:
  // rsigma / H (H w - z sum(w z)), and rsigma w - x rsigma^3 mean(w x).
  return std::pair(w * rsigma * width * per_width,
                   x * rsigma * rsigma * mean * rsigma * sigma * width * per_width);
}

}  // namespace detail

// With z = x rsigma and w = dy gamma: dx = rsigma (w - z mean(w z)).
template <typename Input, typename Gain, typename Upstream, typename PerRow>
auto rmsnorm_gradient(const Rows& rows, const Input& x, const Gain& gamma, const Upstream& dy,
                      const PerRow& rsigma) {
  const auto [own, along_x] = detail::gradient_terms(rows, bounded(x), dy * bounded(gamma), rsigma);
  const detail::WithRoomToAdd room{2, static_cast<double>(rows.window.columns)};
  const auto with_room = [&](const auto& term) { return bounded(term).binaryExpr(rsigma, room); };
  // Kernels may multiply by rsigma after the subtraction. That rounds even where rsigma w is exact.
  return (with_room(own) - with_room(along_x)).unaryExpr(detail::RoundedOnceMore{});
}

}  // namespace warpcheck
