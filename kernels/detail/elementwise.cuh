// The kernel behind every elementwise operation. An operation is a formula:
//
//   struct Sum {
//     static constexpr int inputs = 2;
//     static constexpr int outputs = 1;
//     static constexpr Writes writes = Writes::floats;
//
//     template <typename T>
//     __device__ void operator()(const T (&in)[inputs], float (&out)[outputs]) const;
//   };
//
// Inputs share one type and so do outputs. With an FP8 output, zeros must give 0 or NaN: that is
// what the missing elements of a row's last tile bring to amax.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "kernels/detail/device.hpp"
#include "kernels/detail/dispatch.cuh"
#include "kernels/detail/fp8.cuh"
#include "kernels/detail/overlap.cuh"
#include "kernels/detail/pack.cuh"
#include "kernels/detail/space.hpp"

namespace warpcheck::kernels::detail {

// Enough loads in flight to cover memory's latency, in few enough registers for high occupancy.
template <typename T, int Streamed>
inline constexpr int elements_per_lane = Streamed * sizeof(T) <= 4 ? 16 : 8;

// Two streams of packed f32 fit in the 32 registers that fill a multiprocessor, but GeGLU takes 36
// unless told. 0 leaves it to the compiler, as on GPUs that may not hold so many threads.
template <int Width, int Streamed>
#if __CUDA_ARCH__ == 900
inline constexpr int least_resident_blocks = Streamed == 2 && Width == 4 ? 8 : 0;
#else
inline constexpr int least_resident_blocks = 0;
#endif

// Adds to `offsets` where each operand's `row` starts.
template <int Operands>
__device__ __forceinline__ void add_row_offsets(const Space& space, std::uint64_t row,
                                                std::int64_t (&offsets)[Operands]) {
#pragma unroll 1
  for (int axis = 1; axis < space.rank; ++axis) {
    const std::uint64_t above = axis + 1 < space.rank ? row / space.extents[axis] : 0;
    const auto index = static_cast<std::int64_t>(row - above * space.extents[axis]);
#pragma unroll
    for (int j = 0; j < Operands; ++j) offsets[j] += index * space.operands[j].strides[axis];
    row = above;
  }
}

// The first `Streamed` inputs vary along a row, and the others are constant along it.
template <typename Formula, typename T, int Width, int Streamed>
__global__ void __launch_bounds__(elementwise_threads, least_resident_blocks<Width, Streamed>)
    elementwise_kernel(Formula formula, Space space, Tiling tiling, Fp8Scaling scaling) {
  constexpr int inputs = Formula::inputs;
  constexpr int outputs = Formula::outputs;
  constexpr bool may_write_fp8 = Formula::writes == Writes::any_type;
  constexpr int size = elements_per_lane<T, Streamed>;
  constexpr int pack_count = size / Width;
  const auto stride_of = [&](int j) { return Width == 1 ? space.operands[j].strides[0] : 1; };

  const int lane_bits = __ffs(tiling.lanes) - 1;
  const int lane = threadIdx.x & (tiling.lanes - 1);
  const int step = tiling.lanes * Width;
  Scaler scaler;
  if constexpr (may_write_fp8) let_next_begin();

  for (std::int64_t tile = (blockIdx.x * blockDim.x + threadIdx.x) >> lane_bits;
       tile < tiling.tiles; tile += gridDim.x * blockDim.x >> lane_bits) {
    const std::int64_t row = space.rank > 1 ? tile / tiling.tiles_per_row : 0;
    const std::int64_t first_pack =
        (tile - row * tiling.tiles_per_row) * tiling.lanes * pack_count + lane;
    const int count = packs_of_lane(tiling.packs_per_row - first_pack, tiling.lanes, pack_count);

    std::int64_t offsets[inputs + outputs];
#pragma unroll
    for (int j = 0; j < inputs + outputs; ++j) {
      const bool is_input = j < inputs;
      offsets[j] = is_input && j >= Streamed ? 0 : first_pack * Width * stride_of(j);
    }
    add_row_offsets(space, row, offsets);
    const auto source = [&](int j) {
      return static_cast<const T*>(space.operands[j].data) + offsets[j];
    };

    Fragment<T, Width, size> streamed[Streamed];
#pragma unroll
    for (int j = 0; j < Streamed; ++j) {
      streamed[j] = Fragment<T, Width, size>::load(source(j), step * stride_of(j), count);
    }
    T in[inputs];
#pragma unroll
    for (int j = Streamed; j < inputs; ++j) in[j] = Pack<T, 1>::load(source(j))[0];

    float values[outputs][size];
#pragma unroll
    for (int i = 0; i < size; ++i) {
#pragma unroll
      for (int j = 0; j < Streamed; ++j) in[j] = streamed[j][i];
      float out[outputs];
      formula(in, out);
#pragma unroll
      for (int j = 0; j < outputs; ++j) values[j][i] = out[j];
    }
    if constexpr (may_write_fp8) scaler.apply(scaling, values[0]);

    with_output_type<Formula::writes, T>(space.operands[inputs].type, [&](auto zero) {
      using Output = decltype(zero);
#pragma unroll
      for (int j = inputs; j < inputs + outputs; ++j) {
        Fragment<Output, Width, size>::rounded(values[j - inputs])
            .store(static_cast<Output*>(space.operands[j].data) + offsets[j], step * stride_of(j),
                   count);
      }
    });
  }
  // Only these overlap. In the others the wait takes up to 24 more registers.
  if constexpr (may_write_fp8) {
    wait_for_earlier();
    scaler.finish(scaling);
  }
}

template <typename T, int Width, int Streamed, typename Formula>
void launch_columns(const Formula& formula, const Space& space, ColumnRange range,
                    const Fp8Scaling& scaling, cudaStream_t stream) {
  if (range.begin == range.end) return;
  const Space part = space.columns(range.begin, range.end);
  const Tiling tiling =
      plan_tiles(part, Width, elements_per_lane<T, Streamed> / Width, multiprocessor_count());
  const bool follows_begin_output = scaling.amax != nullptr;
  launch(elementwise_kernel<Formula, T, Width, Streamed>, tiling.blocks, tiling.threads, stream,
         follows_begin_output, formula, part, tiling, scaling);
}

// Enqueues `formula` over `space`, whose inputs are of type T: in packs of `Width` where the layout
// allows, and an element at a time elsewhere. `scaling` comes from begin_output.
template <typename T, int Streamed, int Width = wide<T>, typename Formula>
void launch_elementwise(const Formula& formula, const Space& space, const Fp8Scaling& scaling,
                        cudaStream_t stream) {
  const ColumnRange packed = packed_columns(space, Width, Streamed, Formula::inputs);
  launch_columns<T, 1, Streamed>(formula, space, {0, packed.begin}, scaling, stream);
  launch_columns<T, Width, Streamed>(formula, space, packed, scaling, stream);
  launch_columns<T, 1, Streamed>(formula, space, {packed.end, space.extents[0]}, scaling, stream);
}

}  // namespace warpcheck::kernels::detail
