// A team finds a token's loss, and then the gradient of its logits. It holds up to 32,768 of them
// in registers meanwhile, and reads the rest of a longer row again, mostly from the L2 cache.
#include "kernels/detail/grid.cuh"
#include "kernels/detail/token_gradient.cuh"
#include "kernels/detail/token_loss.cuh"

namespace warpcheck::kernels {
namespace {

using namespace detail;

constexpr int most_fused_threads = 1024;
constexpr int fused_threads_for_short_rows = 128;
// A team is as small as leaves each thread this many packs,
constexpr int fused_packs = 8;
// of which it holds these elements. More of 16 bits would not fit its registers once unpacked.
constexpr int held_elements = 32;

// Calls use(pack, offset) for each of a thread's packs, which lie `step` columns apart.
template <typename T, int Size, typename Use>
__device__ __forceinline__ void for_each_of(const Fragment<T, wide<T>, Size>& packs, int count,
                                            int step, const Use& use) {
#pragma unroll
  for (int k = 0; k < Size / wide<T>; ++k) {
    if (k < count) use(packs.packs[k], k * step);
  }
}

// `team_size` is a power of two: up to 32, or the whole block. `IsPlain` says that there is neither
// a softcap nor smoothing. A thread writes only what it has read, so this works in place.
template <typename T, bool IsPlain>
__global__ void __launch_bounds__(most_fused_threads)
    fused_cross_entropy_kernel(CrossEntropyFused arguments, GradientFactors factors, Vector losses,
                               int team_size) {
  constexpr int width = wide<T>;
  constexpr int held_packs = held_elements / width;
  const CrossEntropy& inputs = arguments.inputs;
  const Matrix& dlogits = arguments.dlogits;
  const std::int64_t token = thread_in_grid() >> (__ffs(team_size) - 1);
  const int rank = threadIdx.x & (team_size - 1);
  const int step = team_size * width;
  // Teams past the last token stay for the shuffles.
  const bool exists = token < inputs.tokens;
  const T* from = static_cast<const T*>(inputs.logits.data) + token * inputs.logits.row_stride;
  T* to = static_cast<T*>(dlogits.data) + token * dlogits.row_stride;
  const RowSplit<width> split = split_for_gradients(inputs, dlogits, from, to);

  RunningSoftmax softmax;
  if (exists) {
    softmax = softmax_of_share<IsPlain>(inputs, factors.inverse_softcap, from, split, rank,
                                        team_size, team_size * held_packs);
  }
  const int held_count = exists ? packs_of_lane(split.packs - rank, team_size, held_packs) : 0;
  const auto held =
      Fragment<T, width, held_elements>::load(from + split.column_of_pack(rank), step, held_count);
  // Before the team's sums, after which other threads may overwrite it.
  const LabelScore target = rank == 0 && exists
                                ? label_score_of(inputs, factors.inverse_softcap, from, token)
                                : LabelScore{};
  for_each_of(held, held_count, step, [&](const auto& logits, int) {
    softmax.add<IsPlain>(logits, inputs, factors.inverse_softcap);
  });
  softmax.join_team(team_size, !IsPlain);
  // A shuffle orders no accesses to memory. A larger team has passed a barrier.
  __syncwarp();
  if (!exists) return;

  const float lse = softmax.top + logf(softmax.sum);
  if (rank == 0) {
    const float loss = loss_of_token(inputs, target, lse, softmax.total);
    AnyFloatPack<1>::store(&loss, losses.data, losses.type, token * losses.stride);
  }
  const TokenGradient gradient(inputs, factors, token, lse);
  const auto gradient_of = [&](const auto& logits, int at_label) {
    return !IsPlain && inputs.softcap != 0 ? gradient.of<true>(logits, at_label)
                                           : gradient.of<false>(logits, at_label);
  };
  const auto write = [&](const auto& packs, int count, std::int64_t first) {
    const int at_label = gradient.label_past(first);
    for_each_of(packs, count, step, [&](const auto& logits, int offset) {
      gradient_of(logits, at_label - offset).store_unsplit(to + first + offset);
    });
  };
  write(held, held_count, split.column_of_pack(rank));
  for (std::int64_t pack = team_size * held_packs + rank; pack < split.packs;
       pack += team_size * loss_packs_in_flight) {
    const int count = packs_of_lane(split.packs - pack, team_size, loss_packs_in_flight);
    const std::int64_t first = split.column_of_pack(pack);
    write(Fragment<T, width, width * loss_packs_in_flight>::load(from + first, step, count), count,
          first);
  }
#pragma unroll 1
  for (std::int64_t single = rank; single < split.singles; single += team_size) {
    const std::int64_t column = split.column_of_single(single);
    gradient_of(Pack<T, 1>::load(from + column * inputs.logits.column_stride),
                gradient.label_past(column))
        .store(to + column * dlogits.column_stride);
  }
}

template <typename T>
void launch_fused(const CrossEntropyFused& arguments, const GradientFactors& factors,
                  const Vector& losses, cudaStream_t stream) {
  const CrossEntropy& inputs = arguments.inputs;
  const int team_size =
      power_of_two_for(divide_up(inputs.classes, wide<T> * fused_packs), most_fused_threads);
  const Grid grid = grid_for(inputs.tokens * team_size,
                             team_size > warp_size ? team_size : fused_threads_for_short_rows);
  const auto kernel = inputs.softcap == 0 && inputs.smoothing == 0
                          ? fused_cross_entropy_kernel<T, true>
                          : fused_cross_entropy_kernel<T, false>;
  kernel<<<grid.blocks, grid.threads, 0, stream>>>(arguments, factors, losses, team_size);
}

}  // namespace

// The mean's divisor, and then each token's loss.
std::size_t cross_entropy_fused_workspace_bytes(std::int64_t tokens, Reduction reduction) {
  return reduction == Reduction::none || tokens < 0 ? 0 : (1 + tokens) * sizeof(float);
}

cudaError_t cross_entropy_fused(const CrossEntropyFused& arguments, void* workspace,
                                std::size_t workspace_bytes, cudaStream_t stream) {
  const CrossEntropy& inputs = arguments.inputs;
  if (!is_valid(inputs) || is_fp8(arguments.loss.type) || is_fp8(arguments.dloss.type) ||
      arguments.dlogits.type != inputs.logits.type ||
      workspace_bytes < cross_entropy_fused_workspace_bytes(inputs.tokens, inputs.reduction)) {
    return cudaErrorInvalidValue;
  }
  const bool is_reduced = inputs.reduction != Reduction::none;
  auto* const floats = static_cast<float*>(workspace);
  if (inputs.tokens > 0) {
    const GradientFactors factors = prepare_gradients(inputs, arguments.dloss, floats, stream);
    const Vector losses = is_reduced ? Vector{floats + 1, Type::f32} : arguments.loss;
    with_float_type(inputs.logits.type, [&](auto zero) {
      launch_fused<decltype(zero)>(arguments, factors, losses, stream);
    });
  }
  if (is_reduced) reduce_losses(inputs, floats + 1, arguments.loss, stream);
  return cudaGetLastError();
}

}  // namespace warpcheck::kernels
