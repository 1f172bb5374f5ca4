// A token's log-sum-exp and loss. Each thread of a team keeps a running softmax of its share of the
// logits, and the team joins them at the row's end.
#pragma once

#include <cfloat>

#include "kernels/detail/cross_entropy.cuh"
#include "kernels/detail/row_split.cuh"

namespace warpcheck::kernels::detail {

inline constexpr int loss_packs_in_flight = 4;

// exp(x) for a term of a sum that is at least 1, to which a subnormal adds nothing. exp2f would
// take three more instructions to keep those.
__device__ __forceinline__ float exp_of_term(float x) {
  float power = 0;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * log2_of_e));
  return power;
}

// Of the scores so far.
struct RunningSoftmax {
  // Their maximum. It starts finite, since a mask less -infinity would be NaN.
  float top = -FLT_MAX;
  float sum = 0;    // Of exp(score - top).
  float total = 0;  // Of the scores themselves, for smoothing.

  __device__ __forceinline__ void raise_top(float higher) {
    sum *= exp_of_term(top - higher);
    top = higher;
  }

  // `IsPlain` says that there is neither a softcap nor smoothing.
  template <bool IsPlain, typename T, int Width>
  __device__ __forceinline__ void add(const Pack<T, Width>& logits, const CrossEntropy& inputs,
                                      float inverse_softcap) {
    float scores[Width];
#pragma unroll
    for (int i = 0; i < Width; ++i) scores[i] = logits.as_float(i);
    if (!IsPlain && inputs.softcap != 0) {
#pragma unroll
      for (float& score : scores) score = inputs.softcap * tanhf(score * inverse_softcap);
    }
    float highest = top;
#pragma unroll
    for (const float score : scores) highest = fmaxf(highest, score);
    raise_top(highest);
#pragma unroll
    for (const float score : scores) {
      sum += exp_of_term(score - top);
      if (!IsPlain) total += score;
    }
  }

  // Every thread of the block must call it.
  __device__ __forceinline__ void join_team(int team_size, bool needs_total) {
    raise_top(team_reduce(top, team_size, [](float a, float b) { return fmaxf(a, b); }));
    sum = team_sum(sum, team_size);
    if (needs_total) total = team_sum(total, team_size);
  }
};

// The share of one thread, which is `rank` in its team, without the row's first `skipped_packs`.
template <bool IsPlain, typename T>
__device__ __forceinline__ RunningSoftmax softmax_of_share(const CrossEntropy& inputs,
                                                           float inverse_softcap, const T* row,
                                                           const RowSplit<wide<T>>& split, int rank,
                                                           int team_size, int skipped_packs = 0) {
  constexpr int width = wide<T>;
  const std::int64_t stride = inputs.logits.column_stride;
  RunningSoftmax softmax;
  for (std::int64_t pack = skipped_packs + rank; pack < split.packs;
       pack += team_size * loss_packs_in_flight) {
    const int count = packs_of_lane(split.packs - pack, team_size, loss_packs_in_flight);
    const auto logits = Fragment<T, width, width * loss_packs_in_flight>::load(
        row + split.column_of_pack(pack), team_size * width, count);
#pragma unroll
    for (int k = 0; k < loss_packs_in_flight; ++k) {
      if (k < count) softmax.add<IsPlain>(logits.packs[k], inputs, inverse_softcap);
    }
  }
#pragma unroll 1
  for (std::int64_t single = rank; single < split.singles; single += team_size) {
    softmax.add<IsPlain>(Pack<T, 1>::load(row + split.column_of_single(single) * stride), inputs,
                         inverse_softcap);
  }
  return softmax;
}

struct LabelScore {
  std::int64_t label = 0;
  float score = 0;  // If the label is a class.
};

template <typename T>
__device__ __forceinline__ LabelScore label_score_of(const CrossEntropy& inputs,
                                                     float inverse_softcap, const T* row,
                                                     std::int64_t token) {
  const std::int64_t label = label_of(inputs, token);
  if (!is_class(inputs, label)) return {label};
  const float logit = Pack<T, 1>::load(row + label * inputs.logits.column_stride).as_float(0);
  return {label, inputs.softcap != 0 ? inputs.softcap * tanhf(logit * inverse_softcap) : logit};
}

__device__ __forceinline__ float loss_of_token(const CrossEntropy& inputs, const LabelScore& target,
                                               float lse, float total) {
  const auto [label, score] = target;
  if (label == inputs.ignored_label) return 0;
  if (!is_class(inputs, label)) return NAN;
  if (inputs.smoothing == 0) return lse - score;
  const float of_any_label = lse - total / static_cast<float>(inputs.classes);
  return (1 - inputs.smoothing) * (lse - score) + inputs.smoothing * of_any_label;
}

// Launches one block, which reduces the tokens' losses as `inputs` says.
void reduce_losses(const CrossEntropy& inputs, const float* losses, const Vector& reduced,
                   cudaStream_t stream);

}  // namespace warpcheck::kernels::detail
