#include "targets/cuda/delay.hpp"

namespace warpcheck {
namespace {

__global__ void delay_kernel(std::uint64_t nanoseconds) {
  const auto now = [] {
    std::uint64_t time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const std::uint64_t start = now(); now() - start < nanoseconds;) __nanosleep(2000);
}

}  // namespace

cudaError_t delay(cudaStream_t stream, std::uint64_t nanoseconds) {
  delay_kernel<<<1, 1, 0, stream>>>(nanoseconds);
  return cudaGetLastError();
}

}  // namespace warpcheck
