// What a subject's functions get: one case's sizes, attributes, tensors and stream.
// warpcheck/subject.hpp includes it.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/call.hpp"
#include "core/export.hpp"

namespace warpcheck {

// Leaves the launch function, and makes the case unsupported. Nothing may have been launched.
[[noreturn]] inline void decline(std::string reason) { throw detail::Declined{std::move(reason)}; }

// Makes a CUDA error the case's finding.
inline void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  detail::throw_joined<std::runtime_error>(
      {cudaGetErrorName(status), ": ", cudaGetErrorString(status)});
}

namespace detail {

// One of CUDA's narrow floats stands for its own dtype, and any other type for every dtype of its
// size, except that an integer is never taken for a float.
template <typename T>
constexpr bool stands_for(Dtype dtype) {
  if (std::is_same_v<T, __half>) return dtype == Dtype::f16;
  if (std::is_same_v<T, __nv_bfloat16>) return dtype == Dtype::bf16;
  if (std::is_same_v<T, __nv_fp8_e4m3>) return dtype == Dtype::e4m3;
  if (std::is_same_v<T, __nv_fp8_e5m2>) return dtype == Dtype::e5m2;
  if (std::is_floating_point_v<T> && is_whole(dtype)) return false;
  return static_cast<int>(sizeof(T)) == size_of(dtype);
}

// Two tensors of one shape and dtype, cut into pieces that a 2D copy or fill can take.
class Planes {
 public:
  // In bytes, with the distance between neighbours in each of the two tensors.
  struct Axis {
    std::size_t extent, to, from;
  };

  Planes(const DLTensor& to, const DLTensor& from) : width(size_of(from_dlpack(to.dtype))) {
    for (int i = 0; i < to.ndim; ++i) {
      const Axis axis{static_cast<std::size_t>(to.shape[i]), to.strides[i] * width,
                      from.strides[i] * width};
      if (axis.extent != 1) outer_.push_back(axis);
    }
    std::sort(outer_.begin(), outer_.end(), [](Axis a, Axis b) { return a.to > b.to; });
    for (; !outer_.empty() && outer_.back().to == width && outer_.back().from == width;
         outer_.pop_back()) {
      width *= outer_.back().extent;
    }
    // Rows farther apart than this are few, and the pages between them may be unmapped.
    constexpr std::size_t longest_pitch = 1 << 26;
    rows = {1, width, width};
    for (Axis& axis : outer_) {
      if (axis.extent > rows.extent && std::max(axis.to, axis.from) <= longest_pitch) {
        std::swap(axis, rows);
      }
    }
  }

  // Calls body(to, from) with the offsets of each piece.
  template <typename Body>
  void for_each(const Body& body) const {
    std::size_t count = width == 0 ? 0 : 1;
    for (const Axis& axis : outer_) count *= axis.extent;
    for (std::size_t piece = 0; piece < count; ++piece) {
      std::size_t to = 0, from = 0, rest = piece;
      for (const Axis& axis : outer_) {
        to += rest % axis.extent * axis.to;
        from += rest % axis.extent * axis.from;
        rest /= axis.extent;
      }
      body(to, from);
    }
  }

  std::size_t width;
  Axis rows{};

 private:
  std::vector<Axis> outer_;
};

}  // namespace detail

class Call : public CaseView {
 public:
  explicit Call(const WarpcheckCall& call, bool subject_keeps_to_stream = false)
      : CaseView(call), subject_keeps_to_stream_(subject_keeps_to_stream) {}

  // Null for a tensor that this case does not have. T is void, the dtype's own type, or another of
  // its size.
  template <typename T = void>
  T* data(std::string_view name) const {
    if (!has(name)) return nullptr;
    if constexpr (!std::is_void_v<T>) {
      if (!detail::stands_for<std::remove_cv_t<T>>(dtype(name))) {
        detail::throw_joined({name, " is ", name_of(dtype(name)),
                              " here, which the glue does not expect: narrow the domain"});
      }
    }
    return static_cast<T*>(tensor(name).data);
  }

  // An output filled with zeros, for a kernel that needs it so, such as one that sums with atomics.
  // A kernel that must keep the old value takes the operation's `accumulate` instead.
  template <typename T = void>
  T* zeroed(std::string_view output) const {
    const DLTensor& filled = tensor(output);
    record("zeroed", std::string(output));
    const detail::Planes planes(filled, filled);
    planes.for_each([&](std::size_t offset, std::size_t) {
      char* const to = static_cast<char*>(filled.data) + offset;
      require(planes.rows.extent == 1 ? cudaMemsetAsync(to, 0, planes.width, stream())
                                      : cudaMemset2DAsync(to, planes.rows.to, 0, planes.width,
                                                          planes.rows.extent, stream()));
    });
    finish_for_other_streams();
    return data<T>(output);
  }

  // An output that holds a copy of an input, for a kernel that overwrites its input. The strides
  // are the output's. It declines a case whose input is broadcast.
  template <typename T = void>
  T* in_place(std::string_view output, std::string_view input) const {
    const DLTensor& result = tensor(output);
    const DLTensor& source = tensor(input);
    if (dtype(output) != dtype(input) || !std::equal(result.shape, result.shape + result.ndim,
                                                     source.shape, source.shape + source.ndim)) {
      detail::throw_joined(
          {output, " cannot take the place of ", input, ", whose dtype or shape differs here"});
    }
    if (result.data == source.data) return data<T>(output);
    for (int i = 0; i < source.ndim; ++i) {
      if (source.strides[i] == 0 && source.shape[i] > 1) decline("a broadcast input in place");
    }
    const detail::Planes planes(result, source);
    planes.for_each([&](std::size_t to_offset, std::size_t from_offset) {
      char* const to = static_cast<char*>(result.data) + to_offset;
      const char* const from = static_cast<const char*>(source.data) + from_offset;
      constexpr cudaMemcpyKind kind = cudaMemcpyDeviceToDevice;
      require(planes.rows.extent == 1
                  ? cudaMemcpyAsync(to, from, planes.width, kind, stream())
                  : cudaMemcpy2DAsync(to, planes.rows.to, from, planes.rows.from, planes.width,
                                      planes.rows.extent, kind, stream()));
    });
    finish_for_other_streams();
    return data<T>(output);
  }

  cudaStream_t stream() const { return static_cast<cudaStream_t>(raw().stream); }

  template <typename T = void>
  T* workspace() const {
    return static_cast<T*>(raw().workspace);
  }
  std::size_t workspace_bytes() const { return raw().workspace_bytes; }

  // Calls body(T{}) with the C++ type of a tensor that is f32, f16 or bf16.
  template <typename Body>
  void with_float_type(std::string_view name, const Body& body) const {
    switch (dtype(name)) {
      case Dtype::f32:
        return body(float{});
      case Dtype::f16:
        return body(__half{});
      case Dtype::bf16:
        return body(__nv_bfloat16{});
      default:
        detail::throw_joined({name, " is ", name_of(dtype(name)), " here: narrow the domain"});
    }
  }

  // The same for those three and the two FP8 dtypes.
  template <typename Body>
  void with_type(std::string_view name, const Body& body) const {
    if (dtype(name) == Dtype::e4m3) return body(__nv_fp8_e4m3{});
    if (dtype(name) == Dtype::e5m2) return body(__nv_fp8_e5m2{});
    with_float_type(name, body);
  }

  // The same for an integer of 8 to 64 bits.
  template <typename Body>
  void with_integer_type(std::string_view name, const Body& body) const {
    switch (dtype(name)) {
      case Dtype::i8:
        return body(std::int8_t{});
      case Dtype::u8:
        return body(std::uint8_t{});
      case Dtype::i16:
        return body(std::int16_t{});
      case Dtype::u16:
        return body(std::uint16_t{});
      case Dtype::i32:
        return body(std::int32_t{});
      case Dtype::u32:
        return body(std::uint32_t{});
      case Dtype::i64:
        return body(std::int64_t{});
      case Dtype::u64:
        return body(std::uint64_t{});
      default:
        detail::throw_joined({name, " is ", name_of(dtype(name)), " here, and no integer"});
    }
  }

 private:
  // A launcher with no stream argument uses the default stream, which does not wait for this one.
  void finish_for_other_streams() const {
    if (!subject_keeps_to_stream_) require(cudaStreamSynchronize(stream()));
  }

  bool subject_keeps_to_stream_;
};

}  // namespace warpcheck
