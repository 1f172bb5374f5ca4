#include "kernels/geglu.hpp"

#include "kernels/detail/elementwise.cuh"

namespace warpcheck::kernels {
namespace {

using namespace detail;

// gelu(a) = a/2 * (1 + tanh(sqrt(2/pi) * (a + 0.044715 a^3))).
constexpr double root_two_over_pi = 0.7978845608028654;
constexpr double cubic = 0.044715;

// (1 + tanh(u)) / 2, as 1 / (1 + exp(-2u)). With tanhf, 16-bit tensors would be bound by
// instructions. Both are made of these two approximations, which are within 2 and 1 ULP.
__device__ __forceinline__ float gelu_share(float a) {
  constexpr double slope = -2 * root_two_over_pi * 1.4426950408889634;  // The last is log2(e).
  const float exponent =
      a * (static_cast<float>(slope) + static_cast<float>(slope * cubic) * (a * a));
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
    const float share = gelu_share(a);
    const float gelu = a * share;
    // Of 2u.
    const float inner_slope = static_cast<float>(2 * root_two_over_pi) +
                              static_cast<float>(6 * root_two_over_pi * cubic) * (a * a);
    out[0] = (share + gelu * (1.0F - share) * inner_slope) * dy * g;
    out[1] = dy * gelu;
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
