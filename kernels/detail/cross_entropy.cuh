// What cross-entropy's kernels share.
#pragma once

#include <cuda_runtime.h>

#include <cmath>
#include <cstdint>

#include "kernels/cross_entropy.hpp"
#include "kernels/detail/any_float.cuh"
#include "kernels/detail/reduce.cuh"

namespace warpcheck::kernels::detail {

inline constexpr float log2_of_e = 1.44269504F;

inline bool is_valid(const CrossEntropy& inputs) {
  return inputs.tokens >= 0 && inputs.classes >= 1 && !is_fp8(inputs.logits.type) &&
         inputs.smoothing >= 0 && inputs.smoothing <= 1 &&
         (inputs.softcap == 0 || (inputs.softcap > 0 && std::isnormal(inputs.softcap)));
}

// Unused where there is no softcap.
inline float inverse_softcap_of(const CrossEntropy& inputs) {
  return inputs.softcap == 0 ? 0 : 1 / inputs.softcap;
}

__device__ __forceinline__ std::int64_t label_of(const CrossEntropy& inputs, std::int64_t token) {
  return load_index(inputs.labels.data, inputs.labels.type, token * inputs.labels.stride);
}

__device__ __forceinline__ bool is_class(const CrossEntropy& inputs, std::int64_t label) {
  return static_cast<std::uint64_t>(label) < static_cast<std::uint64_t>(inputs.classes);
}

// The size of the one block that goes over all tokens.
inline int threads_over_tokens(std::int64_t tokens) {
  constexpr int tokens_per_thread = 4;
  constexpr int most_threads = 1024;
  return warp_size * power_of_two_for(divide_up(tokens, warp_size * tokens_per_thread),
                                      most_threads / warp_size);
}

// What the mean divides by: how many tokens are not ignored, but at least 1. Every thread of the
// block must call it.
__device__ __forceinline__ float divisor_of_mean(const CrossEntropy& inputs) {
  std::int64_t count = 0;
#pragma unroll 4
  for (std::int64_t token = threadIdx.x; token < inputs.tokens; token += blockDim.x) {
    count += label_of(inputs, token) != inputs.ignored_label ? 1 : 0;
  }
  return fmaxf(team_sum(static_cast<float>(count), blockDim.x), 1.0F);
}

}  // namespace warpcheck::kernels::detail
