// A kernel and its glue in one file, with no build system:
//
//   warpcheck check rmsnorm.cu

// A warp normalises a row.
__global__ void rmsnorm_kernel(float* y, const float* x, const float* gamma, int columns) {
  x += static_cast<size_t>(blockIdx.x) * columns;
  y += static_cast<size_t>(blockIdx.x) * columns;
  float squares = 0;
  for (int i = threadIdx.x; i < columns; i += 32) squares += x[i] * x[i];
  for (int lanes = 16; lanes > 0; lanes /= 2) squares += __shfl_xor_sync(~0U, squares, lanes);
  const float scale = rsqrtf(squares / columns + 1e-5F);
  for (int i = threadIdx.x; i < columns; i += 32) y[i] = x[i] * scale * gamma[i];
}

void rmsnorm(float* y, const float* x, const float* gamma, int rows, int columns) {
  rmsnorm_kernel<<<rows, 32>>>(y, x, gamma, columns);
}

#include "warpcheck/subject.hpp"

WARPCHECK_SUBJECT(my_rmsnorm, "rmsnorm_forward") {
  subject.domain.only("x", "f32").only("y", "f32").only("eps", "1e-5").omit("rsigma");
  subject.launch = [](const warpcheck::Call& call) {
    rmsnorm(call.data<float>("y"), call.data<float>("x"), call.data<float>("gamma"), call.dim("N"),
            call.dim("H"));
  };
}
