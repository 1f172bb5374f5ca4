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

// The kernels of one call of a launcher. The first waits for the caller's work, as usual.
class Launches {
 public:
  Launches(cudaStream_t stream, bool has_begun) : stream_(stream), has_begun_(has_begun) {}

  // An error stays pending, as after <<<>>>.
  template <typename... Parameters>
  void add(void (*kernel)(Parameters...), unsigned blocks, unsigned threads,
           const Parameters&... arguments) {
    cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{blocks,  threads, 0,
                                    stream_, &early,  can_overlap && has_begun_ ? 1U : 0U};
    cudaLaunchKernelEx(&config, kernel, arguments...);
    has_begun_ = true;
  }

 private:
  cudaStream_t stream_;
  bool has_begun_;
};

}  // namespace warpcheck::kernels::detail
