#include "warpcheck/subject.hpp"

__global__ void narrow(__half* y, const float* x, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] = __float2half(x[i]);
}

WARPCHECK_SUBJECT(my_cast, "cast") {
  subject.domain.only("x", "f32").only("y", "f16");
  subject.promises = {.determinism = true, .stream_order = true, .graph_capture = true};
  subject.launch = [](const warpcheck::Call& call) {
    const int count = call.dim("N");
    narrow<<<(count + 255) / 256, 256, 0, call.stream()>>>(call.data<__half>("y"),
                                                           call.data<float>("x"), count);
  };
}
