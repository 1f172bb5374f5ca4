// The second stage of a sum that spans blocks.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "kernels/types.hpp"

namespace warpcheck::kernels::detail {

// Enqueues sums[i] = partials[0][i] + ... + partials[terms - 1][i] for i below `count`, in a fixed
// order. `partials` is dense, `sums` is not FP8, and `count` is positive. No terms give 0.
void sum_partials(const float* partials, std::int64_t terms, std::int64_t count, Vector sums,
                  cudaStream_t stream);

}  // namespace warpcheck::kernels::detail
