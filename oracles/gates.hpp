// The oracles of gated activations. The halves of x are a and g.
#pragma once

#include "oracles/activations.hpp"
#include "oracles/rows.hpp"

namespace warpcheck {

// y = f(a) g.
inline void expect_gated(const Rows& whole, Activation kind) {
  whole.in_pieces(true, [&](const Rows& rows) {
    const auto g = rows.matrix("x", rows.dim("H"));
    rows.expect_scaled("y", activation(rows, kind, rows.matrix("x")) * g);
  });
}

// The halves of dx are f'(a) dy g and f(a) dy.
inline void expect_gated_gradient(const Rows& whole, Activation kind) {
  const std::int64_t width = whole.dim("H");
  whole.narrowed(width).in_pieces(true, [&](const Rows& half) {
    const auto a = half.matrix("x");
    const auto dy = half.matrix("dy");
    expect_activation_gradient(half, "dx", kind, a, dy * half.matrix("x", width));
    half.expect("dx", activation(half, kind, a) * dy, width);
  });
}

}  // namespace warpcheck
