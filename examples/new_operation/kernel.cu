#include "warpcheck/subject.hpp"

// A warp a row.
template <typename T>
__global__ void rmsnorm_silu(T* y, const T* x, const T* gamma, int columns, float eps) {
  x += blockIdx.x * columns;
  y += blockIdx.x * columns;
  float squares = 0;
  for (int i = threadIdx.x; i < columns; i += 32) squares += float(x[i]) * float(x[i]);
  for (int lanes = 16; lanes > 0; lanes /= 2) squares += __shfl_xor_sync(~0U, squares, lanes);
  const float scale = rsqrtf(squares / columns + eps);
  for (int i = threadIdx.x; i < columns; i += 32) {
    const float normed = float(x[i]) * scale * float(gamma[i]);
    y[i] = T(normed / (1 + expf(-normed)));
  }
}

WARPCHECK_SUBJECT(my_rmsnorm_silu, "rmsnorm_silu") {
  subject.launch = [](const warpcheck::Call& call) {
    call.with_float_type("x", [&]<typename T>(T) {
      rmsnorm_silu<<<call.dim("N"), 32, 0, call.stream()>>>(call.data<T>("y"), call.data<T>("x"),
                                                            call.data<T>("gamma"), call.dim("H"),
                                                            call.number("eps"));
    });
  };
}
