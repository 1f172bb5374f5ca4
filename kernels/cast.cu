#include "kernels/cast.hpp"

#include "kernels/detail/elementwise.cuh"

namespace warpcheck::kernels {
namespace {

using namespace detail;

struct Value {
  static constexpr int inputs = 1;
  static constexpr int outputs = 1;
  static constexpr Writes writes = Writes::any_type;

  const float* scale_inv;

  template <typename T>
  __device__ __forceinline__ void operator()(const T (&in)[inputs], float (&out)[outputs]) const {
    out[0] = static_cast<float>(in[0]);
    if constexpr (sizeof(T) == 1) out[0] *= *scale_inv;
  }
};

}  // namespace

cudaError_t cast(const Cast& arguments, cudaStream_t stream) {
  if (arguments.size < 0 || (is_fp8(arguments.x.type) && arguments.x_scale_inv == nullptr) ||
      !is_complete(arguments.scaling, arguments.y.type)) {
    return cudaErrorInvalidValue;
  }
  const Fp8Scaling scaling = begin_output(arguments.scaling, arguments.y.type, stream);
  if (arguments.size == 0) return cudaGetLastError();

  const Space space({arguments.size}, {operand(arguments.x), operand(arguments.y)});
  const Value value{arguments.x_scale_inv};
  with_any_type(arguments.x.type, [&](auto zero) {
    using T = decltype(zero);
    // Eight floats would be two stores that each fill half of every 32-byte sector.
    if (arguments.y.type == Type::f32) {
      return launch_elementwise<T, Value::inputs, wide<float>>(value, space, scaling, stream);
    }
    launch_elementwise<T, Value::inputs>(value, space, scaling, stream);
  });
  return cudaGetLastError();
}

}  // namespace warpcheck::kernels
