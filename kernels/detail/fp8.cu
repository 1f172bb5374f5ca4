#include "kernels/detail/fp8.cuh"

#include "kernels/detail/overlap.cuh"

namespace warpcheck::kernels::detail {
namespace {

__global__ void begin_output_kernel(Fp8Scaling scaling) {
  let_next_begin();
  *scaling.amax = 0;
  *scaling.scale_inv = 1.0F / *scaling.scale;
}

}  // namespace

Fp8Scaling begin_output(const Fp8Scaling& scaling, Type output, cudaStream_t stream) {
  if (!is_fp8(output)) return {};
  begin_output_kernel<<<1, 1, 0, stream>>>(scaling);
  return scaling;
}

}  // namespace warpcheck::kernels::detail
