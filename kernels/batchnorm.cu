// Built twice: for parameters that are constant along a row, and for any others.
#include "kernels/batchnorm.hpp"

#include <algorithm>

#include "kernels/detail/elementwise.cuh"

namespace warpcheck::kernels {
namespace {

using namespace detail;

struct Formula {
  static constexpr int inputs = 5;
  static constexpr int outputs = 1;
  static constexpr Writes writes = Writes::input_type;

  float eps;
  float floor;
  float ceil;

  template <typename T>
  __device__ __forceinline__ void operator()(const T (&in)[inputs], float (&out)[outputs]) const {
    const auto x = static_cast<float>(in[0]);
    const auto mean = static_cast<float>(in[1]);
    const auto variance = static_cast<float>(in[2]);
    const auto scale = static_cast<float>(in[3]);
    const auto shift = static_cast<float>(in[4]);
    const float y = scale * (x - mean) * rsqrtf(variance + eps) + shift;
    // Not fmaxf and fminf, which would drop a NaN.
    const float raised = y < floor ? floor : y;
    out[0] = raised > ceil ? ceil : raised;
  }
};

Operand operand_of(const ConstTensor& tensor) {
  Operand operand{const_cast<void*>(tensor.data), tensor.type};
  std::copy(tensor.strides.begin(), tensor.strides.end(), operand.strides);
  return operand;
}

bool is_valid(const BatchnormClamp& arguments) {
  const Type type = arguments.x.type;
  return *std::min_element(arguments.shape.begin(), arguments.shape.end()) >= 0 && !is_fp8(type) &&
         arguments.mean.type == type && arguments.variance.type == type &&
         arguments.scale.type == type && arguments.shift.type == type && arguments.y.type == type;
}

}  // namespace

cudaError_t batchnorm_clamp(const BatchnormClamp& arguments, cudaStream_t stream) {
  if (!is_valid(arguments)) return cudaErrorInvalidValue;
  const Axes& shape = arguments.shape;
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return cudaSuccess;

  const Space space(
      {shape[0], shape[1], shape[2], shape[3], shape[4]},
      {operand_of(arguments.x), operand_of(arguments.mean), operand_of(arguments.variance),
       operand_of(arguments.scale), operand_of(arguments.shift), operand_of(arguments.y)});
  const bool only_x_varies =
      std::all_of(space.operands + 1, space.operands + Formula::inputs,
                  [](const Operand& parameter) { return parameter.strides[0] == 0; });
  const Formula formula{arguments.eps, arguments.floor, arguments.ceil};
  with_float_type(arguments.x.type, [&](auto zero) {
    using T = decltype(zero);
    if (only_x_varies) return launch_elementwise<T, 1>(formula, space, {}, stream);
    launch_elementwise<T, Formula::inputs>(formula, space, {}, stream);
  });
  return cudaGetLastError();
}

}  // namespace warpcheck::kernels
