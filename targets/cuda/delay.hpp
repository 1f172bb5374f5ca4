#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace warpcheck {

// Holds the stream up with one idle thread.
cudaError_t delay(cudaStream_t stream, std::uint64_t nanoseconds);

}  // namespace warpcheck
