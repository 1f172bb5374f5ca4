// The arguments of a matrix product with an epilogue:
//
//   pre = a_scale_inv * b_scale_inv * a[m,k] b[k,n] + bias (+ the old d when accumulating)
//   d   = gelu ? gelu(pre) : pre
//
// The sum and the epilogue are fp32, and each output is rounded once.
#pragma once

#include <cstdint>
#include <utility>

#include "kernels/types.hpp"

namespace warpcheck::kernels {

// The axis of d that the bias runs along.
enum class BiasAxis { none, m, n };

// Any size may be 0. Either a, b, d, bias and pre share one of f32, f16 and bf16; or a and b are
// FP8, not both e5m2, bias and pre are bf16 and d is any type. Outputs overlap nothing.
// Types and flags alone say which members are used, never a null pointer.
struct GemmProblem {
  std::int64_t m = 0;
  std::int64_t k = 0;
  std::int64_t n = 0;
  ConstMatrix a;
  ConstMatrix b;
  Matrix d;

  BiasAxis bias_axis = BiasAxis::none;
  ConstVector bias;
  bool gelu = false;
  Matrix pre;               // Written with `gelu`.
  bool accumulate = false;  // Not with an FP8 d.

  bool scaled = false;  // Whether the next two apply. Only with FP8 inputs.
  const float* a_scale_inv = nullptr;
  const float* b_scale_inv = nullptr;
  Fp8Scaling scaling;  // Of an FP8 d.
};

template <typename View>
constexpr View transposed(View view) {
  std::swap(view.row_stride, view.column_stride);
  return view;
}

// The same work on the same memory, written as d^T = b^T a^T.
constexpr GemmProblem transposed(const GemmProblem& problem) {
  GemmProblem result = problem;
  std::swap(result.m, result.n);
  std::swap(result.a_scale_inv, result.b_scale_inv);
  result.a = transposed(problem.b);
  result.b = transposed(problem.a);
  result.d = transposed(problem.d);
  result.pre = transposed(problem.pre);
  if (problem.bias_axis == BiasAxis::m) result.bias_axis = BiasAxis::n;
  if (problem.bias_axis == BiasAxis::n) result.bias_axis = BiasAxis::m;
  return result;
}

// Whichever of the problem and its transpose has the columns of d closer to contiguous. Of a
// single row or column, where strides do not decide, the one whose bias runs along m.
constexpr GemmProblem column_major(const GemmProblem& problem) {
  const bool both_fit = (problem.m == 1 && (problem.n == 1 || problem.d.column_stride == 1)) ||
                        (problem.n == 1 && problem.d.row_stride == 1);
  bool swap = problem.d.column_stride < problem.d.row_stride;
  if (problem.m == 1 || problem.n == 1) swap = problem.m < problem.n;
  if (both_fit && problem.bias_axis != BiasAxis::none) swap = problem.bias_axis == BiasAxis::n;
  return swap ? transposed(problem) : problem;
}

// Whether the sizes, types and flags are among those described above.
constexpr bool is_valid(const GemmProblem& problem) {
  const Type a = problem.a.type;
  const Type b = problem.b.type;
  const Type d = problem.d.type;
  const Type side = is_fp8(a) ? Type::bf16 : d;
  const bool types_fit = is_fp8(a) ? is_fp8(b) && (a == Type::e4m3 || b == Type::e4m3)
                                   : a == b && a == d && !problem.scaled;
  return problem.m >= 0 && problem.k >= 0 && problem.n >= 0 && types_fit &&
         (problem.bias_axis == BiasAxis::none || problem.bias.type == side) &&
         (!problem.gelu || problem.pre.type == side) && !(problem.accumulate && is_fp8(d));
}

// Whether a launch would find every scalar that the problem uses.
constexpr bool has_scalars(const GemmProblem& problem) {
  const Fp8Scaling& scaling = problem.scaling;
  return (!problem.scaled || (problem.a_scale_inv != nullptr && problem.b_scale_inv != nullptr)) &&
         (!is_fp8(problem.d.type) ||
          (scaling.scale != nullptr && scaling.amax != nullptr && scaling.scale_inv != nullptr));
}

}  // namespace warpcheck::kernels
