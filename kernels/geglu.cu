#include "kernels/geglu.hpp"

#include "kernels/detail/elementwise.cuh"

namespace warpcheck::kernels {
namespace {

using namespace detail;

// gelu(a) = a/2 * (1 + tanh(sqrt(2/pi) * (a + 0.044715 a^3))).
constexpr float root_two_over_pi = 0.7978845608028654F;
constexpr float cubic = 0.044715F;

__device__ __forceinline__ float gelu_tanh(float a) {
  return tanhf(root_two_over_pi * (a + cubic * a * a * a));
}

// (1 + tanh(u)) / 2, as 1 / (1 + exp(-2u)). With tanhf, 16-bit tensors would be bound by
// instructions. Both are made of these two approximations, which are within 2 and 1 ULP.
__device__ __forceinline__ float gelu_share(float a) {
  constexpr double slope = -2 * 0.7978845608028654 * 1.4426950408889634;  // The last is log2(e).
  const float exponent =
      a * (static_cast<float>(slope) + static_cast<float>(slope * 0.044715) * (a * a));
  float share = 0;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(share) : "f"(1.0F + exp2f(exponent)));
  return share;
}

struct Forward {
  static constexpr int inputs = 2;
  static constexpr int outputs = 1;
  static constexpr Writes writes = Writes::any_type;

  template <typename T>
  __device__ __forceinline__ void operator()(const T (&in)[inputs], float (&out)[outputs]) const {
    const auto a = static_cast<float>(in[0]);
    const auto g = static_cast<float>(in[1]);
    out[0] = a * gelu_share(a) * g;
  }
};

struct Backward {
  static constexpr int inputs = 3;
  static constexpr int outputs = 2;
  static constexpr Writes writes = Writes::floats;

  template <typename T>
  __device__ __forceinline__ void operator()(const T (&in)[inputs], float (&out)[outputs]) const {
    const auto a = static_cast<float>(in[0]);
    const auto g = static_cast<float>(in[1]);
    const auto dy = static_cast<float>(in[2]);
    const float t = gelu_tanh(a);
    const float inner_slope = root_two_over_pi * (1.0F + 3.0F * cubic * a * a);
    const float slope = 0.5F * (1.0F + t) + 0.5F * a * (1.0F - t * t) * inner_slope;
    out[0] = slope * dy * g;
    out[1] = dy * (0.5F * a * (1.0F + t));
  }
};

}  // namespace

cudaError_t geglu_forward(const GegluForward& arguments, cudaStream_t stream) {
  const auto& [rows, columns, x, y, given_scaling] = arguments;
  if (rows < 0 || columns < 0 || is_fp8(x.type) || !is_complete(given_scaling, y.type)) {
    return cudaErrorInvalidValue;
  }
  const Fp8Scaling scaling = begin_output(given_scaling, y.type, stream);
  if (rows == 0 || columns == 0) return cudaGetLastError();

  const Space space({rows, columns}, {operand(x), operand(x, columns), operand(y)});
  with_float_type(x.type, [&](auto zero) {
    launch_elementwise<decltype(zero), Forward::inputs>(Forward{}, space, scaling, stream);
  });
  return cudaGetLastError();
}

cudaError_t geglu_backward(const GegluBackward& arguments, cudaStream_t stream) {
  const auto& [rows, columns, x, dy, dx] = arguments;
  if (rows < 0 || columns < 0 || is_fp8(x.type) || dy.type != x.type || is_fp8(dx.type)) {
    return cudaErrorInvalidValue;
  }
  if (rows == 0 || columns == 0) return cudaSuccess;

  const Space space({rows, columns}, {operand(x), operand(x, columns), operand(dy), operand(dx),
                                      operand(dx, columns)});
  with_float_type(x.type, [&](auto zero) {
    launch_elementwise<decltype(zero), Backward::inputs>(Backward{}, space, {}, stream);
  });
  return cudaGetLastError();
}

}  // namespace warpcheck::kernels
