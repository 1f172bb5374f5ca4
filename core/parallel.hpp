// Runs one functor over a range of indices, on the CPU or in a CUDA stream.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>

#include "core/dtype.hpp"

namespace warpcheck {

// The type that CUDA's 64-bit atomics take.
using Counter = unsigned long long;

WARPCHECK_PORTABLE void raise_to(Counter& greatest, Counter value) {
  if (value <= greatest) return;
#ifdef __CUDA_ARCH__
  atomicMax(&greatest, value);
#else
  greatest = value;
#endif
}

// A CUDA call failed. After a device fault, every later one does too.
class DeviceError : public std::runtime_error {
 public:
  DeviceError(int status, const std::string& message) : runtime_error(message), code(status) {}
  int code;
};

#ifdef __CUDACC__
inline void require_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw DeviceError(status,
                    std::string(cudaGetErrorName(status)) + ": " + cudaGetErrorString(status));
}

namespace detail {

inline constexpr int parallel_block = 256;

template <typename Body>
__global__ void __launch_bounds__(parallel_block) each_kernel(std::int64_t count, Body body) {
  if constexpr (requires { body.enter(); }) body.enter();
  const std::int64_t stride = std::int64_t{gridDim.x} * parallel_block;
  for (std::int64_t i = std::int64_t{blockIdx.x} * parallel_block + threadIdx.x; i < count;
       i += stride) {
    body(i);
  }
}

template <int Sums, typename Body>
__global__ void __launch_bounds__(parallel_block)
    sum_kernel(std::int64_t count, Body body, Counter* totals) {
  Counter sums[Sums] = {};
  const std::int64_t stride = std::int64_t{gridDim.x} * parallel_block;
  for (std::int64_t i = std::int64_t{blockIdx.x} * parallel_block + threadIdx.x; i < count;
       i += stride) {
    body(i, sums);
  }
  for (int slot = 0; slot < Sums; ++slot) {
    Counter sum = sums[slot];
    if (!__any_sync(~0U, sum != 0)) continue;
    for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_xor_sync(~0U, sum, lanes);
    if (threadIdx.x % 32 == 0) atomicAdd(totals + slot, sum);
  }
}

inline unsigned blocks_for(std::int64_t count, std::int64_t most) {
  return static_cast<unsigned>(std::min((count + parallel_block - 1) / parallel_block, most));
}

}  // namespace detail
#endif

// Only code that nvcc compiles can run on the GPU.
struct Executor {
  bool on_gpu = false;
  void* stream = nullptr;

  // Calls body(i) for each i below count. Each GPU thread first calls body.enter(), if it exists.
  template <typename Body>
  void for_each(std::int64_t count, const Body& body) const {
#ifdef __CUDACC__
    if (on_gpu && count > 0) {
      detail::each_kernel<<<detail::blocks_for(count, 4096), detail::parallel_block, 0,
                            static_cast<cudaStream_t>(stream)>>>(count, body);
      return require_cuda(cudaGetLastError());
    }
#endif
    for (std::int64_t i = 0; i < count; ++i) body(i);
  }

  // Calls body(i, sums), and adds what it added to sums[0..Sums) to the totals.
  template <int Sums, typename Body>
  void sum_each(std::int64_t count, const Body& body, Counter* totals) const {
#ifdef __CUDACC__
    if (on_gpu && count > 0) {
      detail::sum_kernel<Sums><<<detail::blocks_for(count, 1024), detail::parallel_block, 0,
                                 static_cast<cudaStream_t>(stream)>>>(count, body, totals);
      return require_cuda(cudaGetLastError());
    }
#endif
    for (std::int64_t i = 0; i < count; ++i) body(i, totals);
  }

  template <typename T>
  void zero(T* data, std::int64_t count) const {
#ifdef __CUDACC__
    if (on_gpu) {
      return require_cuda(
          cudaMemsetAsync(data, 0, count * sizeof(T), static_cast<cudaStream_t>(stream)));
    }
#endif
    std::memset(static_cast<void*>(data), 0, count * sizeof(T));
  }
};

}  // namespace warpcheck
