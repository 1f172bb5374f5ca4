// Reductions inside a block, in a fixed order. Blocks are one-dimensional and made of whole warps.
#pragma once

#include <cuda_runtime.h>

#include "kernels/detail/arithmetic.hpp"

namespace warpcheck::kernels::detail {

// Combines `value` over each team of `team_size` neighbouring threads, and gives all of them the
// result. `team_size` is a power of two up to 32, or the whole block. Every thread must call it.
// `of_warp` is shared memory, which nothing may write again until after another barrier.
template <typename Combine>
__device__ __forceinline__ float team_reduce(float value, int team_size, const Combine& combine,
                                             float (&of_warp)[warp_size]) {
#pragma unroll
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    if (distance < team_size) value = combine(value, __shfl_xor_sync(0xFFFFFFFFU, value, distance));
  }
  if (team_size <= warp_size) return value;

  if (threadIdx.x % warp_size == 0) of_warp[threadIdx.x / warp_size] = value;
  __syncthreads();
  value = of_warp[0];
#pragma unroll 4
  for (int warp = 1; warp < team_size / warp_size; ++warp) value = combine(value, of_warp[warp]);
  return value;
}

// The same with memory of its own.
template <typename Combine>
__device__ __forceinline__ float team_reduce(float value, int team_size, const Combine& combine) {
  __shared__ float of_warp[warp_size];
  value = team_reduce(value, team_size, combine, of_warp);
  if (team_size > warp_size) __syncthreads();
  return value;
}

// For a loop of sums, with one barrier each: two arrays take turns. `turn` starts at 0.
__device__ __forceinline__ float team_sum_in_turn(float value, int team_size, int& turn) {
  __shared__ float of_warp[2][warp_size];
  return team_reduce(
      value, team_size, [](float a, float b) { return a + b; }, of_warp[turn ^= 1]);
}

__device__ __forceinline__ float team_sum(float value, int team_size) {
  return team_reduce(value, team_size, [](float a, float b) { return a + b; });
}

// Drops NaN.
__device__ __forceinline__ float block_max(float value) {
  return team_reduce(value, blockDim.x, [](float a, float b) { return fmaxf(a, b); });
}

}  // namespace warpcheck::kernels::detail
