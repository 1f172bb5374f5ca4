// From a run-time Type to a C++ type. Inputs are dispatched by the launcher and outputs inside the
// kernel, where a uniform branch before the stores is far cheaper than five times the kernels.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

#include "kernels/types.hpp"

namespace warpcheck::kernels::detail {

// Calls body(T{}) for f32, f16 or bf16.
template <typename Body>
void with_float_type(Type type, const Body& body) {
  if (type == Type::f32) return body(float{});
  if (type == Type::f16) return body(__half{});
  body(__nv_bfloat16{});
}

template <typename Body>
void with_any_type(Type type, const Body& body) {
  if (type == Type::e4m3) return body(__nv_fp8_e4m3{});
  if (type == Type::e5m2) return body(__nv_fp8_e5m2{});
  with_float_type(type, body);
}

// The types that a kernel can write.
enum class Writes { input_type, floats, any_type };

// Calls body(T{}) for an output's type, which is one of `Allowed`.
template <Writes Allowed, typename Input, typename Body>
__device__ __forceinline__ void with_output_type(Type type, const Body& body) {
  if constexpr (Allowed == Writes::input_type) {
    body(Input{});
  } else {
    if constexpr (Allowed == Writes::any_type) {
      if (type == Type::e4m3) return body(__nv_fp8_e4m3{});
      if (type == Type::e5m2) return body(__nv_fp8_e5m2{});
    }
    if (type == Type::f32) return body(float{});
    if (type == Type::f16) return body(__half{});
    body(__nv_bfloat16{});
  }
}

}  // namespace warpcheck::kernels::detail
