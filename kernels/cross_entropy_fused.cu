// A team finds a token's loss, and then reads its logits again for their gradient. Teams are large,
// so that few rows are under way at a time and the second reading finds them in the L2 cache.
#include "kernels/detail/grid.cuh"
#include "kernels/detail/token_gradient.cuh"
#include "kernels/detail/token_loss.cuh"

namespace warpcheck::kernels {
namespace {

using namespace detail;

constexpr int most_fused_threads = 1024;
constexpr int fused_threads_for_short_rows = 128;
constexpr int fused_blocks_per_multiprocessor = 4096;
// A team is no larger than leaves each thread this many packs.
constexpr int least_fused_packs = 7;

// The share of one thread, which is `rank` in its team. It writes only what it has read.
template <bool IsCapped, typename T>
__device__ __forceinline__ void write_gradients(const CrossEntropyFused& arguments,
                                                const TokenGradient& gradient, const T* from, T* to,
                                                int rank, int team_size) {
  constexpr int width = wide<T>;
  const RowSplit<width> split = split_for_gradients(arguments.inputs, arguments.dlogits, from, to);
  const int step = team_size * width;
  for (std::int64_t pack = rank; pack < split.packs; pack += team_size * loss_packs_in_flight) {
    const int count = packs_of_lane(split.packs - pack, team_size, loss_packs_in_flight);
    const std::int64_t first = split.column_of_pack(pack);
    const auto loaded =
        Fragment<T, width, width * loss_packs_in_flight>::load(from + first, step, count);
    const int at_label = gradient.label_past(first);
#pragma unroll
    for (int k = 0; k < loss_packs_in_flight; ++k) {
      if (k < count)
        gradient.of<IsCapped>(loaded.packs[k], at_label - k * step)
            .store_unsplit(to + first + k * step);
    }
  }
#pragma unroll 1
  for (std::int64_t single = rank; single < split.singles; single += team_size) {
    const std::int64_t column = split.column_of_single(single);
    const auto logit = Pack<T, 1>::load(from + column * arguments.inputs.logits.column_stride);
    gradient.of<IsCapped>(logit, gradient.label_past(column))
        .store(to + column * arguments.dlogits.column_stride);
  }
}

// `team_size` is a power of two: up to 32, or the whole block.
template <typename T>
__global__ void __launch_bounds__(most_fused_threads)
    fused_cross_entropy_kernel(CrossEntropyFused arguments, GradientFactors factors, Vector losses,
                               int team_size) {
  const CrossEntropy& inputs = arguments.inputs;
  const int team_bits = __ffs(team_size) - 1;
  const int rank = threadIdx.x & (team_size - 1);
  // The whole block stays in the loop while any of its teams has a token.
  for (std::int64_t thread = thread_in_grid(); (thread - threadIdx.x) >> team_bits < inputs.tokens;
       thread += threads_in_grid()) {
    const std::int64_t token = thread >> team_bits;
    const bool exists = token < inputs.tokens;
    const T* from = static_cast<const T*>(inputs.logits.data) + token * inputs.logits.row_stride;
    // Before the team's sums, after which other threads may overwrite it.
    const LabelScore target = rank == 0 && exists
                                  ? label_score_of(inputs, factors.inverse_softcap, from, token)
                                  : LabelScore{};
    const RunningSoftmax softmax =
        softmax_of_row(inputs, factors.inverse_softcap, from, exists, rank, team_size);
    // A shuffle orders no accesses to memory. A larger team has passed a barrier.
    __syncwarp();
    if (!exists) continue;

    const float lse = softmax.top + logf(softmax.sum);
    if (rank == 0) {
      const float loss = loss_of_token(inputs, target, lse, softmax.total);
      AnyFloatPack<1>::store(&loss, losses.data, losses.type, token * losses.stride);
    }
    const TokenGradient gradient(inputs, factors, token, lse);
    T* to = static_cast<T*>(arguments.dlogits.data) + token * arguments.dlogits.row_stride;
    if (inputs.softcap != 0) {
      write_gradients<true>(arguments, gradient, from, to, rank, team_size);
    } else {
      write_gradients<false>(arguments, gradient, from, to, rank, team_size);
    }
  }
}

template <typename T>
void launch_fused(const CrossEntropyFused& arguments, const GradientFactors& factors,
                  const Vector& losses, cudaStream_t stream) {
  const CrossEntropy& inputs = arguments.inputs;
  const int team_size = power_of_two_for(divide_up(inputs.classes, 2 * wide<T> * least_fused_packs),
                                         most_fused_threads);
  const Grid grid = looping_grid_for(
      inputs.tokens * team_size, team_size > warp_size ? team_size : fused_threads_for_short_rows,
      fused_blocks_per_multiprocessor);
  fused_cross_entropy_kernel<T>
      <<<grid.blocks, grid.threads, 0, stream>>>(arguments, factors, losses, team_size);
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
