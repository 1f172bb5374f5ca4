// What launchers ask about the current device.
#pragma once

#include <cuda_runtime.h>

namespace warpcheck::kernels::detail {

// 1 if the query fails, whose error then stays pending for the launcher to return.
inline int multiprocessor_count() {
  int device = 0;
  int count = 0;
  const bool known =
      cudaGetDevice(&device) == cudaSuccess &&
      cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device) == cudaSuccess;
  return known ? count : 1;
}

}  // namespace warpcheck::kernels::detail
