// Normalises one row.
#include <cmath>
#include <cstdio>

#include "kernels/rmsnorm.hpp"

struct Memory {
  float x[4] = {2, -2, 2, -2};
  float gamma[4] = {1, 2, 3, 4};
  float y[4] = {};
  float rsigma = 0;
};

int main() {
  using warpcheck::kernels::Type;

  Memory* memory = nullptr;
  if (const cudaError_t status = cudaMallocManaged(&memory, sizeof(Memory))) {
    std::printf("no GPU: %s\n", cudaGetErrorString(status));
    return 77;
  }
  *memory = {};
  const cudaError_t status =
      warpcheck::kernels::rmsnorm_forward({.rows = 1,
                                           .columns = 4,
                                           .x = {memory->x, Type::f32, 4},
                                           .gamma = {memory->gamma, Type::f32},
                                           .y = {memory->y, Type::f32, 4},
                                           .rsigma = {&memory->rsigma, Type::f32}},
                                          nullptr, 0, nullptr);
  if (status != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess) return 1;
  for (const float y : memory->y) std::printf("%g\n", y);
  return std::abs(memory->y[3] + 4) < 1e-4F ? 0 : 1;
}
