// The epilogue as kernels of its own. Both functions only enqueue work on the stream.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "kernels/gemm/problem.hpp"

namespace warpcheck::kernels::gemm_detail {

// With an FP8 d, writes scale_inv and sets amax to 0. Returns the problem as the epilogue takes it,
// which for any other d has no scaling. An error is left for cudaGetLastError.
GemmProblem start_epilogue(GemmProblem problem, cudaStream_t stream);

// Writes d and pre, and raises amax, from the column-major m x n sums. They are not empty, and
// fewer than 2^31.
cudaError_t apply_epilogue(const GemmProblem& problem, const float* sums, std::int64_t leading,
                           cudaStream_t stream);

}  // namespace warpcheck::kernels::gemm_detail
