#include "geglu.hpp"

__global__ void geglu_kernel(__nv_bfloat16* y, const __nv_bfloat16* x, int x_stride, int columns) {
  x += blockIdx.x * x_stride;
  y += blockIdx.x * columns;
  for (int i = threadIdx.x; i < columns; i += blockDim.x) {
    const float a = x[i];
    const float gate = x[columns + i];
    y[i] = 0.5F * a * (1 + tanhf(0.7978845608F * (a + 0.044715F * a * a * a))) * gate;
  }
}

cudaError_t geglu(__nv_bfloat16* y, const __nv_bfloat16* x, int x_stride, int rows, int columns,
                  int block_size, cudaStream_t stream) {
  geglu_kernel<<<rows, block_size, 0, stream>>>(y, x, x_stride, columns);
  return cudaGetLastError();
}
