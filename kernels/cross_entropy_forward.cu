// A team of threads reads a token's logits once. A reduction is a second kernel, of one block.
#include "kernels/detail/grid.cuh"
#include "kernels/detail/token_loss.cuh"

namespace warpcheck::kernels {
namespace {

using namespace detail;

// Joining a team's shares costs as much as several packs a thread, so teams are no larger than this
// unless there are too few tokens to fill the GPU.
constexpr int loss_team_threads = 128;
constexpr int loss_threads_per_multiprocessor = 2048;
constexpr int loss_blocks_per_multiprocessor = 4096;
// Packs start at a sector of the cache, so that no two warps ask for the same one.
constexpr int loss_boundary_bytes = 32;
constexpr int most_loss_threads = 1024;

// `team_size` is a power of two: up to 32, or the whole block.
template <typename T>
__global__ void __launch_bounds__(most_loss_threads)
    token_losses_kernel(CrossEntropy inputs, float inverse_softcap, Vector losses, Vector lses,
                        int team_size) {
  const int team_bits = __ffs(team_size) - 1;
  const int rank = threadIdx.x & (team_size - 1);
  // The whole block stays in the loop while any of its teams has a token.
  for (std::int64_t thread = thread_in_grid(); (thread - threadIdx.x) >> team_bits < inputs.tokens;
       thread += threads_in_grid()) {
    const std::int64_t token = thread >> team_bits;
    const T* row = static_cast<const T*>(inputs.logits.data) + token * inputs.logits.row_stride;
    const RowSplit<wide<T>> split(inputs.classes,
                                  inputs.logits.column_stride == 1
                                      ? elements_to_boundary<loss_boundary_bytes>(row)
                                      : inputs.classes);
    RunningSoftmax softmax;
    if (token < inputs.tokens) {
      softmax = inputs.softcap == 0 && inputs.smoothing == 0
                    ? softmax_of_share<true>(inputs, inverse_softcap, row, split, rank, team_size)
                    : softmax_of_share<false>(inputs, inverse_softcap, row, split, rank, team_size);
    }
    softmax.join_team(team_size, inputs.smoothing != 0);
    if (rank != 0 || token >= inputs.tokens) continue;

    const LabelScore target = label_score_of(inputs, inverse_softcap, row, token);
    const float lse = softmax.top + logf(softmax.sum);
    const float loss = loss_of_token(inputs, target, lse, softmax.total);
    AnyFloatPack<1>::store(&loss, losses.data, losses.type, token * losses.stride);
    if (lses.data != nullptr) static_cast<float*>(lses.data)[token * lses.stride] = lse;
  }
}

__global__ void __launch_bounds__(most_loss_threads)
    reduce_losses_kernel(CrossEntropy inputs, const float* losses, Vector reduced) {
  double share = 0;  // A thread may have millions of terms.
#pragma unroll 4
  for (std::int64_t token = threadIdx.x; token < inputs.tokens; token += blockDim.x) {
    share += losses[token];
  }
  float loss = team_sum(static_cast<float>(share), blockDim.x);
  if (inputs.reduction == Reduction::mean) loss /= divisor_of_mean(inputs);
  if (threadIdx.x == 0) AnyFloatPack<1>::store(&loss, reduced.data, reduced.type, 0);
}

template <typename T>
void launch_token_losses(const CrossEntropy& inputs, const Vector& losses, const Vector& lses,
                         cudaStream_t stream) {
  const std::int64_t to_fill =
      multiprocessor_count() * loss_threads_per_multiprocessor / inputs.tokens;
  const int largest_team =
      std::max(power_of_two_for(to_fill, most_loss_threads), loss_team_threads);
  const int team_size =
      power_of_two_for(divide_up(inputs.classes, wide<T> * loss_packs_in_flight), largest_team);
  const Grid grid = looping_grid_for(inputs.tokens * team_size,
                                     team_size > warp_size ? team_size : loss_team_threads,
                                     loss_blocks_per_multiprocessor);
  token_losses_kernel<T><<<grid.blocks, grid.threads, 0, stream>>>(
      inputs, inverse_softcap_of(inputs), losses, lses, team_size);
}

}  // namespace

void detail::reduce_losses(const CrossEntropy& inputs, const float* losses, const Vector& reduced,
                           cudaStream_t stream) {
  reduce_losses_kernel<<<1, threads_over_tokens(inputs.tokens), 0, stream>>>(inputs, losses,
                                                                             reduced);
}

std::size_t cross_entropy_forward_workspace_bytes(std::int64_t tokens, Reduction reduction) {
  return reduction == Reduction::none || tokens < 0 ? 0 : tokens * sizeof(float);
}

cudaError_t cross_entropy_forward(const CrossEntropyForward& arguments, void* workspace,
                                  std::size_t workspace_bytes, cudaStream_t stream) {
  const CrossEntropy& inputs = arguments.inputs;
  if (!is_valid(inputs) || is_fp8(arguments.loss.type) || arguments.lse.type != Type::f32 ||
      workspace_bytes < cross_entropy_forward_workspace_bytes(inputs.tokens, inputs.reduction)) {
    return cudaErrorInvalidValue;
  }
  const bool is_reduced = inputs.reduction != Reduction::none;
  if (inputs.tokens > 0) {
    const Vector losses = is_reduced ? Vector{workspace, Type::f32} : arguments.loss;
    with_float_type(inputs.logits.type, [&](auto zero) {
      launch_token_losses<decltype(zero)>(inputs, losses, arguments.lse, stream);
    });
  }
  if (is_reduced)
    reduce_losses(inputs, static_cast<const float*>(workspace), arguments.loss, stream);
  return cudaGetLastError();
}

}  // namespace warpcheck::kernels
