// The three float64 matrix products behind a bound: of values, of magnitudes and of non-zeros.
#pragma once

#include <Eigen/Core>

#include <algorithm>

#include "core/parallel.hpp"
#include "core/tensor_view.hpp"

namespace warpcheck {

// The last two leave out terms that are not finite.
enum ProductKind { of_values, of_sizes, of_nonzeros, product_kinds };

// Some rows of a, or some columns of b.
struct Factor {
  const void* data;
  Dtype dtype;
  std::int64_t first_line, lines, line_stride, depth_stride;
  double least_size;  // A smaller value that is not zero counts as this large.

  WARPCHECK_PORTABLE double load(std::int64_t line, std::int64_t k) const {
    return decode(load_bits(data, (first_line + line) * line_stride + k * depth_stride, dtype),
                  dtype);
  }
  WARPCHECK_PORTABLE double term(double value, int kind) const {
    if (kind == of_values) return value;
    if (value == 0 || !is_finite(value)) return 0;
    return kind == of_sizes ? greater_size(fabs(value), least_size) : 1;
  }
};

namespace detail {

#ifdef __CUDACC__
inline constexpr int product_threads = 256;
inline constexpr int tile_rows = 128, tile_columns = 64, tile_depth = 16;

// With this padding, the lanes of a warp read their factors from different banks.
template <int Lines>
using FactorTile = double[Lines][tile_depth + 4];

// A thread's share of one tile after another, held as bits while the one before is multiplied.
template <int Lines>
class TileReader {
 public:
  __device__ TileReader(const Factor& factor, std::int64_t first_line, std::int64_t first_k)
      : factor_(factor) {
    // Neighbouring threads read neighbouring elements.
    const bool k_is_fastest = factor.depth_stride <= factor.line_stride;
    line_ = k_is_fastest ? threadIdx.x / tile_depth : threadIdx.x % Lines;
    k_ = k_is_fastest ? threadIdx.x % tile_depth : threadIdx.x / Lines;
    line_step_ = k_is_fastest ? product_threads / tile_depth : 0;
    k_step_ = k_is_fastest ? 0 : product_threads / Lines;
    lines_left_ = static_cast<int>(std::min<std::int64_t>(factor.lines - first_line, Lines));
    offset_ = (factor.first_line + first_line + line_) * factor.line_stride +
              (first_k + k_) * factor.depth_stride;
  }

  __device__ void fetch(int depth) {
    if (factor_.dtype == Dtype::f32) return fetch_as<std::uint32_t>(depth);
    if (is_fp8(factor_.dtype)) return fetch_as<std::uint8_t>(depth);
    fetch_as<std::uint16_t>(depth);
  }

  __device__ void put(FactorTile<Lines>& tile, int kind) const {
    double elements[share];
    const auto decode_all = [&](Dtype dtype) {
#pragma unroll
      for (int i = 0; i < share; ++i) elements[i] = decode(bits_[i], dtype);
    };
    factor_.dtype == Dtype::bf16 ? decode_all(Dtype::bf16) : decode_all(factor_.dtype);
    if (kind != of_values) {
#pragma unroll
      for (double& element : elements) element = factor_.term(element, kind);
    }
#pragma unroll
    for (int i = 0; i < share; ++i) tile[line_ + i * line_step_][k_ + i * k_step_] = elements[i];
  }

 private:
  static constexpr int share = Lines * tile_depth / product_threads;

  template <typename Word>
  __device__ void fetch_as(int depth) {
    const Word* from = static_cast<const Word*>(factor_.data) + offset_;
    const std::int64_t step = line_step_ * factor_.line_stride + k_step_ * factor_.depth_stride;
#pragma unroll
    for (int i = 0; i < share; ++i, from += step)
      bits_[i] = line_ + i * line_step_ < lines_left_ && k_ + i * k_step_ < depth ? *from : 0;
    offset_ += tile_depth * factor_.depth_stride;
  }

  const Factor& factor_;
  std::int64_t offset_;
  int line_, k_, line_step_, k_step_, lines_left_;
  std::uint32_t bits_[share];
};

// A warp's 16 x 4 by 4 x 8 product. Lane l has rows l / 4 and l / 4 + 8 of the result, and columns
// 2 (l % 4) and the next. Float64 tensor cores round as IEEE's fused multiply-add does.
__device__ __forceinline__ void multiply_add(double (&sums)[4],
                                             const double (*left)[tile_depth + 4],
                                             const double (*right)[tile_depth + 4], int k) {
  const int quad = threadIdx.x % 32 / 4;
  const int in_quad = threadIdx.x % 4;
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(left[quad][k + in_quad]), "d"(left[quad + 8][k + in_quad]),
        "d"(right[quad][k + in_quad]));
#else
  for (int step = k; step < k + 4; ++step) {
    for (int i = 0; i < 4; ++i)
      sums[i] = fma(left[quad + i / 2 * 8][step], right[2 * in_quad + i % 2][step], sums[i]);
  }
#endif
}

// A block takes a tile of one product, over one slice of the depth, and each warp 32 x 32 of it.
static __global__ void __launch_bounds__(product_threads, 2)
    products_kernel(const __grid_constant__ Factor a, const __grid_constant__ Factor b,
                    std::int64_t depth, std::int64_t slice, double* results) {
  __shared__ FactorTile<tile_rows> left;
  __shared__ FactorTile<tile_columns> right;
  const Division tile = divide(blockIdx.x, (b.lines + tile_columns - 1) / tile_columns);
  const int warp_row = threadIdx.x / 32 % 4 * 32;
  const int warp_column = threadIdx.x / 128 * 32;
  const std::int64_t first_row = tile.quotient * tile_rows + warp_row;
  const std::int64_t first_column = tile.remainder * tile_columns + warp_column;
  const bool has_work = first_row < a.lines && first_column < b.lines;
  TileReader<tile_rows> of_a(a, tile.quotient * tile_rows, blockIdx.y * slice);
  TileReader<tile_columns> of_b(b, tile.remainder * tile_columns, blockIdx.y * slice);
  double sums[2][4][4] = {};

  int remaining = static_cast<int>(std::min(slice, depth - blockIdx.y * slice));
  of_a.fetch(remaining);
  of_b.fetch(remaining);
  while (remaining > 0) {
    of_a.put(left, blockIdx.z);
    of_b.put(right, blockIdx.z);
    __syncthreads();
    of_a.fetch(remaining -= tile_depth);
    of_b.fetch(remaining);
    if (has_work) {
#pragma unroll
      for (int i = 0; i < tile_depth / 4 * 8; ++i) {
        multiply_add(sums[i / 4 % 2][i % 4], left + warp_row + i / 4 % 2 * 16,
                     right + warp_column + i % 4 * 8, i / 8 * 4);
      }
    }
    __syncthreads();
  }

  results += blockIdx.z * a.lines * b.lines;
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    const std::int64_t r = first_row + i / 16 * 16 + threadIdx.x % 32 / 4 + i / 2 % 2 * 8;
    const std::int64_t c = first_column + i / 4 % 4 * 8 + threadIdx.x % 4 * 2 + i % 2;
    if (r >= a.lines || c >= b.lines) continue;
    const double sum = sums[i / 16][i / 4 % 4][i % 4];
    if (gridDim.y == 1) {
      results[r * b.lines + c] = sum;
    } else {
      atomicAdd(results + r * b.lines + c, sum);
    }
  }
}

inline void multiply_on_gpu(const Executor& executor, const Factor& a, const Factor& b,
                            std::int64_t depth, double* results) {
  const auto parts = [](std::int64_t whole, std::int64_t part) {
    return (whole + part - 1) / part;
  };
  const std::int64_t tiles = parts(a.lines, tile_rows) * parts(b.lines, tile_columns);
  // Enough slices for about 512 blocks.
  const std::int64_t slice =
      std::clamp<std::int64_t>(parts(depth, parts(512, tiles * product_kinds)), 64, 1 << 30);
  const dim3 grid(static_cast<unsigned>(tiles), static_cast<unsigned>(parts(depth, slice)),
                  product_kinds);
  if (grid.y > 1) executor.zero(results, product_kinds * a.lines * b.lines);
  products_kernel<<<grid, product_threads, 0, static_cast<cudaStream_t>(executor.stream)>>>(
      a, b, depth, slice, results);
  require_cuda(cudaGetLastError());
}
#endif

inline void multiply_on_cpu(const Factor& a, const Factor& b, std::int64_t depth, double* results) {
  using Matrix = Eigen::MatrixXd;
  const std::int64_t slice = std::max<std::int64_t>(1, (1 << 20) / std::max(a.lines, b.lines));
  for (std::int64_t first = 0; first < depth; first += slice) {
    const auto read = [&](const Factor& factor) {
      Matrix values(std::min(slice, depth - first), factor.lines);
      for (Eigen::Index line = 0; line < values.cols(); ++line) {
        for (Eigen::Index k = 0; k < values.rows(); ++k)
          values(k, line) = factor.load(line, first + k);
      }
      return values;
    };
    Matrix left = read(a);
    Matrix right = read(b);
    for (int kind = of_values; kind < product_kinds; ++kind) {
      for (double& element : left.reshaped()) element = a.term(element, kind);
      for (double& element : right.reshaped()) element = b.term(element, kind);
      Eigen::Map<Matrix>(results + kind * a.lines * b.lines, b.lines, a.lines).noalias() +=
          right.transpose() * left;
    }
  }
}

}  // namespace detail

// Writes a.lines x b.lines results, row by row, for each kind of product. Neither may be 0.
inline void multiply(const Executor& executor, const Factor& a, const Factor& b, std::int64_t depth,
                     double* results) {
#ifdef __CUDACC__
  if (executor.on_gpu && depth > 0) return detail::multiply_on_gpu(executor, a, b, depth, results);
#endif
  executor.zero(results, product_kinds * a.lines * b.lines);
  detail::multiply_on_cpu(a, b, depth, results);
}

}  // namespace warpcheck
