// With the forward pass's lse, an element's gradient needs no other element. So rows are cut into
// tiles, and a thread writes only what it has read, which lets it work in place.
#include "kernels/detail/grid.cuh"
#include "kernels/detail/token_gradient.cuh"

namespace warpcheck::kernels {
namespace {

using namespace detail;

constexpr int gradient_threads = 256;
constexpr int gradient_packs_per_lane = 4;
// With a softcap, which makes the code for a pack three times as long.
constexpr int capped_packs_per_lane = 4;

// Tile t of a row takes the t-th run of its packs, and the t-th run of its single elements.
template <typename T, bool IsCapped>
__global__ void logit_gradients_kernel(CrossEntropyBackward arguments, GradientFactors factors,
                                       RowTiles tiles) {
  constexpr int width = wide<T>;
  constexpr int pack_count = IsCapped ? capped_packs_per_lane : gradient_packs_per_lane;
  constexpr int size = width * pack_count;
  const ConstMatrix& logits = arguments.inputs.logits;
  const Matrix& dlogits = arguments.dlogits;

  if (thread_in_grid() >= tiles.threads) return;
  const RowTiles::Place place = tiles.place_of(thread_in_grid());
  const T* from = static_cast<const T*>(logits.data) + place.row * logits.row_stride;
  T* to = static_cast<T*>(dlogits.data) + place.row * dlogits.row_stride;
  const RowSplit<width> split = split_for_gradients(arguments.inputs, dlogits, from, to);

  const std::int64_t pack = place.tile * (tiles.lanes * pack_count) + place.lane;
  const int count = packs_of_lane(split.packs - pack, tiles.lanes, pack_count);
  const std::int64_t first = split.column_of_pack(pack);
  const int step = tiles.lanes * width;
  const auto loaded = Fragment<T, width, size>::load(from + first, step, count);
  const float lse = static_cast<const float*>(arguments.lse.data)[place.row * arguments.lse.stride];
  const TokenGradient gradient(arguments.inputs, factors, place.row, lse);
  const int at_label = gradient.label_past(first);
#pragma unroll
  for (int k = 0; k < pack_count; ++k) {
    if (k < count)
      gradient.of<IsCapped>(loaded.packs[k], at_label - k * step)
          .store_unsplit(to + first + k * step);
  }

  std::int64_t single = place.tile * (tiles.lanes * size) + place.lane;
#pragma unroll 1
  for (int i = 0; i < size && single < split.singles; ++i, single += tiles.lanes) {
    const std::int64_t column = split.column_of_single(single);
    gradient
        .of<IsCapped>(Pack<T, 1>::load(from + column * logits.column_stride),
                      gradient.label_past(column))
        .store(to + column * dlogits.column_stride);
  }
}

__global__ void store_divisor_kernel(CrossEntropy inputs, float* divisor) {
  const float value = divisor_of_mean(inputs);
  if (threadIdx.x == 0) *divisor = value;
}

}  // namespace

GradientFactors detail::prepare_gradients(const CrossEntropy& inputs, ConstVector dloss,
                                          float* workspace, cudaStream_t stream) {
  if (inputs.reduction != Reduction::none) dloss.stride = 0;
  float* divisor = inputs.reduction == Reduction::mean ? workspace : nullptr;
  if (divisor != nullptr) {
    store_divisor_kernel<<<1, threads_over_tokens(inputs.tokens), 0, stream>>>(inputs, divisor);
  }
  return {inverse_softcap_of(inputs), inputs.smoothing / static_cast<float>(inputs.classes),
          divisor, dloss};
}

std::size_t cross_entropy_backward_workspace_bytes(Reduction reduction) {
  return reduction == Reduction::mean ? sizeof(float) : 0;
}

cudaError_t cross_entropy_backward(const CrossEntropyBackward& arguments, void* workspace,
                                   std::size_t workspace_bytes, cudaStream_t stream) {
  const CrossEntropy& inputs = arguments.inputs;
  if (!is_valid(inputs) || arguments.lse.type != Type::f32 || is_fp8(arguments.dloss.type) ||
      arguments.dlogits.type != inputs.logits.type ||
      workspace_bytes < cross_entropy_backward_workspace_bytes(inputs.reduction)) {
    return cudaErrorInvalidValue;
  }
  if (inputs.tokens == 0) return cudaSuccess;

  const GradientFactors factors =
      prepare_gradients(inputs, arguments.dloss, static_cast<float*>(workspace), stream);
  with_float_type(inputs.logits.type, [&](auto zero) {
    using T = decltype(zero);
    const bool is_capped = inputs.softcap != 0;
    const int pack_count = is_capped ? capped_packs_per_lane : gradient_packs_per_lane;
    const RowTiles tiles = tiles_for(inputs.tokens, inputs.classes, wide<T> * pack_count);
    const Grid grid = grid_for(tiles.threads, gradient_threads);
    const auto kernel =
        is_capped ? logit_gradients_kernel<T, true> : logit_gradients_kernel<T, false>;
    kernel<<<grid.blocks, grid.threads, 0, stream>>>(arguments, factors, tiles);
  });
  return cudaGetLastError();
}

}  // namespace warpcheck::kernels
