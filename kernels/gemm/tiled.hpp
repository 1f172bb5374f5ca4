// A matrix product by one plain tiled kernel: fp32 FMAs, no tensor cores, no library.
#pragma once

#include <cuda_runtime.h>

#include "kernels/gemm/problem.hpp"

namespace warpcheck::kernels {

// Takes every GemmProblem and needs no workspace. It only enqueues work on the stream, and the
// order of each sum depends on the sizes alone. One block sums the whole of k. An invalid problem
// gives cudaErrorInvalidValue, and nothing is launched.
cudaError_t gemm_tiled(const GemmProblem& problem, cudaStream_t stream);

}  // namespace warpcheck::kernels
