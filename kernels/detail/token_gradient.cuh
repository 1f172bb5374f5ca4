// The gradient of a token's logits, given their log-sum-exp.
#pragma once

#include "kernels/detail/cross_entropy.cuh"
#include "kernels/detail/row_split.cuh"

namespace warpcheck::kernels::detail {

// Packs start at a sector of the cache, so that a warp writes whole ones.
inline constexpr int gradient_boundary_bytes = 32;

struct GradientFactors {
  float inverse_softcap;
  float of_each_class;   // Of the target.
  const float* divisor;  // Of the mean, or null.
  ConstVector dloss;     // By token. With no data it is 1.
};

// For the mean it launches a kernel, which writes the one float of `workspace`.
GradientFactors prepare_gradients(const CrossEntropy& inputs, ConstVector dloss, float* workspace,
                                  cudaStream_t stream);

// Packs must suit both rows.
template <typename T>
__device__ __forceinline__ RowSplit<wide<T>> split_for_gradients(const CrossEntropy& inputs,
                                                                 const Matrix& dlogits,
                                                                 const T* from, const T* to) {
  const bool fits =
      inputs.logits.column_stride == 1 && dlogits.column_stride == 1 &&
      elements_to_boundary<sizeof(uint4)>(from) == elements_to_boundary<sizeof(uint4)>(to);
  return {inputs.classes,
          fits ? elements_to_boundary<gradient_boundary_bytes>(to) : inputs.classes};
}

// What the elements of a row share.
class TokenGradient {
 public:
  __device__ __forceinline__ TokenGradient(const CrossEntropy& inputs,
                                           const GradientFactors& factors, std::int64_t token,
                                           float lse)
      : inputs_(inputs), factors_(factors), lse_(lse) {
    const ConstVector& dloss = factors.dloss;
    AnyFloatPack<1> loaded;
    if (dloss.data != nullptr)
      loaded = AnyFloatPack<1>::load(dloss.data, dloss.type, token * dloss.stride);
    const float divisor = factors.divisor != nullptr ? *factors.divisor : 1.0F;
    label_ = label_of(inputs_, token);
    if (dloss.data != nullptr) loaded.unpack(dloss.type, &upstream_);
    if (factors.divisor != nullptr) upstream_ /= divisor;
    if (!is_class(inputs_, label_)) upstream_ = NAN;
  }

  // How far the label lies past `column`, or -1 if that is negative or further than any tile
  // reaches.
  __device__ __forceinline__ int label_past(std::int64_t column) const {
    const std::uint64_t distance = static_cast<std::uint64_t>(label_) - column;
    return distance < INT32_MAX ? static_cast<int>(distance) : -1;
  }

  // The gradient of a pack. If it has the label, that is its element `at_label`.
  template <bool IsCapped, typename T, int Width>
  __device__ __forceinline__ Pack<T, Width> of(const Pack<T, Width>& logits, int at_label) const {
    if (label_ == inputs_.ignored_label) return {};
    float values[Width];
    if constexpr (!IsCapped) {
#pragma unroll
      for (int i = 0; i < Width; ++i) values[i] = logits.as_float(i);
      scores_to_gradients(values, at_label);
    } else {
      float capped[Width];
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        capped[i] = tanhf(logits.as_float(i) * factors_.inverse_softcap);
        values[i] = inputs_.softcap * capped[i];
      }
      scores_to_gradients(values, at_label);
#pragma unroll
      for (int i = 0; i < Width; ++i) values[i] *= 1 - capped[i] * capped[i];
    }
    return Pack<T, Width>::rounded(values);
  }

 private:
  template <int Width>
  __device__ __forceinline__ void scores_to_gradients(float (&values)[Width], int at_label) const {
#pragma unroll
    for (float& value : values) value = exp2f((value - lse_) * log2_of_e) - factors_.of_each_class;
    // One pack of the row has the label, and the others pay only for this test.
    if (static_cast<unsigned>(at_label) < Width) {
#pragma unroll
      for (int i = 0; i < Width; ++i) values[i] -= i == at_label ? 1 - inputs_.smoothing : 0.0F;
    }
#pragma unroll
    for (float& value : values) value *= upstream_;
  }

  const CrossEntropy& inputs_;
  const GradientFactors& factors_;
  float lse_;
  float upstream_ = 1;
  std::int64_t label_;
};

}  // namespace warpcheck::kernels::detail
