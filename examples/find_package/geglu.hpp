#pragma once

#include <cuda_bf16.h>
#include <cuda_runtime.h>

// y = gelu(a) * g, where each row of x is a and then g. The rows of x are `x_stride` apart.
cudaError_t geglu(__nv_bfloat16* y, const __nv_bfloat16* x, int x_stride, int rows, int columns,
                  int block_size, cudaStream_t stream);
