// What turns an fp32 sum into the outputs, one element at a time and with types chosen at run time.
// The tiled kernel and the kernel behind cuBLASLt's staged products both end in it.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

#include <cstdint>

#include "kernels/detail/dispatch.cuh"
#include "kernels/detail/fp8.cuh"
#include "kernels/detail/pack.cuh"
#include "kernels/gemm/problem.hpp"

namespace warpcheck::kernels::gemm_detail {

__device__ __forceinline__ float load(const void* data, Type type, std::int64_t index) {
  switch (type) {
    case Type::f32:
      return static_cast<const float*>(data)[index];
    case Type::f16:
      return __half2float(static_cast<const __half*>(data)[index]);
    case Type::bf16:
      return __bfloat162float(static_cast<const __nv_bfloat16*>(data)[index]);
    case Type::e4m3:
      return static_cast<float>(static_cast<const __nv_fp8_e4m3*>(data)[index]);
    default:
      return static_cast<float>(static_cast<const __nv_fp8_e5m2*>(data)[index]);
  }
}

// Rounds to nearest even. FP8 saturates.
__device__ __forceinline__ void store(void* data, Type type, std::int64_t index, float value) {
  switch (type) {
    case Type::f32:
      static_cast<float*>(data)[index] = value;
      break;
    case Type::f16:
      static_cast<__half*>(data)[index] = __float2half_rn(value);
      break;
    case Type::bf16:
      static_cast<__nv_bfloat16*>(data)[index] = __float2bfloat16_rn(value);
      break;
    case Type::e4m3:
      static_cast<__nv_fp8_e4m3*>(data)[index] = __nv_fp8_e4m3(value);
      break;
    default:
      static_cast<__nv_fp8_e5m2*>(data)[index] = __nv_fp8_e5m2(value);
  }
}

// The tanh form (Hendrycks and Gimpel, arXiv 1606.08415); the first constant is sqrt(2 / pi).
__device__ __forceinline__ float gelu(float x) {
  return 0.5F * x * (1 + tanhf(0.7978845608028654F * (x + 0.044715F * x * x * x)));
}

// One for each thread of a one-dimensional block. `start_epilogue` must have run before the kernel,
// and the problem must be the one that it returned.
class Epilogue {
 public:
  __device__ explicit Epilogue(const GemmProblem& problem)
      : problem_(problem),
        input_scale_(problem.scaled ? *problem.a_scale_inv * *problem.b_scale_inv : 1) {}

  // The value before GELU. It only reads, so that a thread can have many elements' loads in flight.
  __device__ __forceinline__ float pre(std::int64_t row, std::int64_t column, float sum) const {
    float value = sum * input_scale_;
    if (problem_.bias_axis != BiasAxis::none) {
      const ConstVector& bias = problem_.bias;
      const std::int64_t position = problem_.bias_axis == BiasAxis::m ? row : column;
      value += load(bias.data, bias.type, position * bias.stride);
    }
    const Matrix& d = problem_.d;
    if (problem_.accumulate) value += load(d.data, d.type, index_of(d, row, column));
    return value;
  }

  // Takes what `pre` returned.
  __device__ __forceinline__ void write(std::int64_t row, std::int64_t column, float value) {
    if (problem_.gelu) {
      store(problem_.pre.data, problem_.pre.type, index_of(problem_.pre, row, column), value);
      value = gelu(value);
    }
    float result[] = {value};
    scaler_.apply(problem_.scaling, result);
    store(problem_.d.data, problem_.d.type, index_of(problem_.d, row, column), result[0]);
  }

  __device__ __forceinline__ bool only_rounds() const {
    return problem_.bias_axis == BiasAxis::none && !problem_.accumulate && !problem_.gelu &&
           problem_.scaling.scale == nullptr;
  }

  // All that there is to do then for the first `count` sums, in a fraction of the instructions.
  template <int Size>
  __device__ __forceinline__ void round_along_row(std::int64_t row, std::int64_t column,
                                                  const float (&sums)[Size],
                                                  std::int64_t count) const {
    const Matrix& d = problem_.d;
    detail::with_output_type<detail::Writes::floats, float>(d.type, [&](auto zero) {
      using Output = decltype(zero);
      Output* to = static_cast<Output*>(d.data) + index_of(d, row, column);
#pragma unroll
      for (int i = 0; i < Size; ++i, to += d.column_stride) {
        const float value = sums[i] * input_scale_;
        if (i < count) detail::Pack<Output, 1>::rounded(&value).store(to);
      }
    });
  }

  // Every thread of the block calls this once, after its last `write`.
  __device__ void publish_amax() const { scaler_.finish(problem_.scaling); }

 private:
  __device__ static std::int64_t index_of(const Matrix& view, std::int64_t row,
                                          std::int64_t column) {
    return row * view.row_stride + column * view.column_stride;
  }

  const GemmProblem& problem_;
  float input_scale_;
  detail::Scaler scaler_;
};

}  // namespace warpcheck::kernels::gemm_detail
