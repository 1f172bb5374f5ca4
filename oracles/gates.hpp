// The oracles of gated activations. The halves of x are a and g.
#pragma once

#include "oracles/activations.hpp"
#include "oracles/rows.hpp"

namespace warpcheck {

// y = f(a) g.
inline void expect_gated(const Rows& rows, Activation kind) {
  rows.expect_scaled("y", activation(kind, rows.matrix("x")) * rows.matrix("x", rows.dim("H")));
}

// The halves of dx are f'(a) dy g and f(a) dy.
inline void expect_gated_gradient(const Rows& whole, Activation kind) {
  const std::int64_t width = whole.dim("H");
  const Rows half = whole.narrowed(width);
  const auto a = half.matrix("x");
  const auto dy = half.matrix("dy");
  half.expect("dx", activation_gradient(kind, a, dy * half.matrix("x", width)));
  half.expect("dx", activation(kind, a) * dy, width);
}

}  // namespace warpcheck
