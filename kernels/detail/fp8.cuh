// The scale and amax of an FP8 output.
#pragma once

#include <cuda_runtime.h>

#include "kernels/detail/reduce.cuh"
#include "kernels/types.hpp"

namespace warpcheck::kernels::detail {

// Whether `scaling` has what an output of this type needs.
inline bool is_complete(const Fp8Scaling& scaling, Type output) {
  return !is_fp8(output) ||
         (scaling.scale != nullptr && scaling.amax != nullptr && scaling.scale_inv != nullptr);
}

// For an FP8 output, enqueues amax = 0 and scale_inv = 1 / scale. Returns what the kernel's Scaler
// takes: `scaling`, or nulls for any other type.
Fp8Scaling begin_output(const Fp8Scaling& scaling, Type output, cudaStream_t stream);

// A thread's part in scaling an output. With null pointers it does nothing.
class Scaler {
 public:
  // Notes the largest magnitude, dropping NaN, and then scales the values.
  template <int Size>
  __device__ __forceinline__ void apply(const Fp8Scaling& scaling, float (&values)[Size]) {
    if (scaling.scale == nullptr) return;
    const float scale = *scaling.scale;
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      amax_ = fmaxf(amax_, fabsf(values[i]));
      values[i] *= scale;
    }
  }

  // Every thread of the block must call it.
  __device__ __forceinline__ void finish(const Fp8Scaling& scaling) const {
    if (scaling.amax == nullptr) return;
    const float amax = block_max(amax_);
    // Floats without a sign are ordered as their bits are, and a maximum ignores arrival order.
    if (threadIdx.x == 0) {
      atomicMax(reinterpret_cast<unsigned*>(scaling.amax), __float_as_uint(amax));
    }
  }

 private:
  float amax_ = 0;
};

}  // namespace warpcheck::kernels::detail
