// Lets the kernels of one launcher run side by side, which saves the microsecond or two between
// them. It needs sm_90: in a build that has an older architecture too, they take turns.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>

namespace warpcheck::kernels::detail {

#ifdef __CUDA_ARCH_LIST__
inline constexpr bool can_overlap = std::min({__CUDA_ARCH_LIST__}) >= 900;
#else
inline constexpr bool can_overlap = false;
#endif

__device__ __forceinline__ void let_next_begin() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

// A kernel that may overlap calls this before it uses the results of the one before, and in any
// case before it ends.
__device__ __forceinline__ void wait_for_earlier() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

// Without `overlaps` it is <<<>>>, and an error stays pending either way. A launcher's first kernel
// must not overlap, since the caller's work comes before it.
template <typename... Parameters>
void launch(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, cudaStream_t stream,
            bool overlaps, const Parameters&... arguments) {
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const unsigned attributes = can_overlap && overlaps ? 1 : 0;
  const cudaLaunchConfig_t config{blocks, threads, 0, stream, &early, attributes};
  cudaLaunchKernelEx(&config, kernel, arguments...);
}

}  // namespace warpcheck::kernels::detail
