#include "kernels/detail/sum_partials.hpp"

#include <algorithm>

#include "kernels/detail/device.hpp"
#include "kernels/detail/dispatch.cuh"
#include "kernels/detail/pack.cuh"

namespace warpcheck::kernels::detail {
namespace {

constexpr int max_threads = 1024;
constexpr int terms_per_thread = 16;
constexpr int blocks_per_multiprocessor = 8;

// threadIdx.x picks the sum, and blockDim.y threads, a power of two, share its terms.
__global__ void __launch_bounds__(max_threads)
    sum_partials_kernel(const float* partials, std::int64_t terms, std::int64_t count,
                        Vector sums) {
  __shared__ float tree[max_threads];
  const unsigned place = threadIdx.y * blockDim.x + threadIdx.x;

  for (std::int64_t first = std::int64_t{blockIdx.x} * blockDim.x; first < count;
       first += std::int64_t{gridDim.x} * blockDim.x) {
    const std::int64_t i = first + threadIdx.x;
    float sum = 0;
    if (i < count) {
#pragma unroll 8
      for (std::int64_t term = threadIdx.y; term < terms; term += blockDim.y) {
        sum += partials[term * count + i];
      }
    }
    for (unsigned half = blockDim.y / 2; half > 0; half /= 2) {
      tree[place] = sum;
      __syncthreads();
      if (threadIdx.y < half) sum += tree[place + half * blockDim.x];
      __syncthreads();
    }
    if (threadIdx.y == 0 && i < count) {
      with_output_type<Writes::floats, float>(sums.type, [&](auto zero) {
        using Sum = decltype(zero);
        Pack<Sum, 1>::rounded(&sum).store(static_cast<Sum*>(sums.data) + i * sums.stride);
      });
    }
  }
}

}  // namespace

void sum_partials(const float* partials, std::int64_t terms, std::int64_t count, Vector sums,
                  cudaStream_t stream) {
  const int sharers = power_of_two_for(divide_up(terms, terms_per_thread), max_threads);
  const int sums_per_block = power_of_two_for(count, max_threads / sharers);
  const dim3 threads(sums_per_block, sharers);
  const auto blocks = static_cast<unsigned>(std::min<std::int64_t>(
      divide_up(count, sums_per_block), multiprocessor_count() * blocks_per_multiprocessor));
  sum_partials_kernel<<<blocks, threads, 0, stream>>>(partials, terms, count, sums);
}

}  // namespace warpcheck::kernels::detail
