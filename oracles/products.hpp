// The three float64 matrix products behind a bound: of values, of magnitudes and of non-zeros.
#pragma once

#include <Eigen/Core>

#include <algorithm>

#include "core/parallel.hpp"

namespace warpcheck {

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
  WARPCHECK_PORTABLE double size(double value) const {
    return value != 0 && is_finite(value) ? fmax(fabs(value), least_size) : 0;
  }
};

struct Products {
  double value;
  double magnitude;  // Of the finite terms, like count.
  double count;
};

namespace detail {

#ifdef __CUDACC__
inline constexpr int product_tile = 64;
inline constexpr int product_depth = 16;

struct FactorTile {
  double values[product_depth][product_tile + 1];
  double sizes[product_depth][product_tile + 1];

  __device__ void load(const Factor& factor, std::int64_t first_line, std::int64_t first_k,
                       std::int64_t end_k) {
    const bool k_is_fastest = factor.depth_stride <= factor.line_stride;
    for (int i = threadIdx.x; i < product_tile * product_depth; i += blockDim.x) {
      const int k = k_is_fastest ? i % product_depth : i / product_tile;
      const int line = k_is_fastest ? i / product_depth : i % product_tile;
      const bool inside = first_line + line < factor.lines && first_k + k < end_k;
      const double value = inside ? factor.load(first_line + line, first_k + k) : 0;
      values[k][line] = value;
      sizes[k][line] = factor.size(value);
    }
  }
};

// A block of 16 x 16 threads takes a tile of the result over one slice of the depth.
static __global__ void __launch_bounds__(256)
    products_kernel(Factor a, Factor b, std::int64_t depth, std::int64_t slice, Products* results) {
  __shared__ FactorTile left, right;
  const std::int64_t tiles_across = (b.lines + product_tile - 1) / product_tile;
  const std::int64_t first_row = blockIdx.x / tiles_across * product_tile;
  const std::int64_t first_column = blockIdx.x % tiles_across * product_tile;
  const int row = threadIdx.x / 16;
  const int column = threadIdx.x % 16;
  const std::int64_t end = depth < (blockIdx.y + 1) * slice ? depth : (blockIdx.y + 1) * slice;
  double value[4][4] = {};
  double magnitude[4][4] = {};
  float count[4][4] = {};
  for (std::int64_t first_k = blockIdx.y * slice; first_k < end; first_k += product_depth) {
    left.load(a, first_row, first_k, end);
    right.load(b, first_column, first_k, end);
    __syncthreads();
    for (int k = 0; k < product_depth && first_row + row < a.lines; ++k) {
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const int r = row + i / 4 * 16;
        const int c = column + i % 4 * 16;
        value[i / 4][i % 4] = fma(left.values[k][r], right.values[k][c], value[i / 4][i % 4]);
        magnitude[i / 4][i % 4] = fma(left.sizes[k][r], right.sizes[k][c], magnitude[i / 4][i % 4]);
        count[i / 4][i % 4] = fmaf(left.sizes[k][r] != 0 ? 1.0F : 0.0F,
                                   right.sizes[k][c] != 0 ? 1.0F : 0.0F, count[i / 4][i % 4]);
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const std::int64_t r = first_row + row + i / 4 * 16;
    const std::int64_t c = first_column + column + i % 4 * 16;
    if (r >= a.lines || c >= b.lines) continue;
    Products& result = results[r * b.lines + c];
    atomicAdd(&result.value, value[i / 4][i % 4]);
    atomicAdd(&result.magnitude, magnitude[i / 4][i % 4]);
    atomicAdd(&result.count, static_cast<double>(count[i / 4][i % 4]));
  }
}

inline void multiply_on_gpu(cudaStream_t stream, const Factor& a, const Factor& b,
                            std::int64_t depth, Products* results) {
  const auto parts = [](std::int64_t whole, std::int64_t part) {
    return (whole + part - 1) / part;
  };
  const std::int64_t tiles = parts(a.lines, product_tile) * parts(b.lines, product_tile);
  // Enough slices for 512 blocks, and short enough for a float to count their terms.
  const std::int64_t slice = std::clamp<std::int64_t>(parts(depth, parts(512, tiles)), 64, 1 << 24);
  const dim3 grid(static_cast<unsigned>(tiles), static_cast<unsigned>(parts(depth, slice)));
  products_kernel<<<grid, 256, 0, stream>>>(a, b, depth, slice, results);
  require_cuda(cudaGetLastError());
}
#endif

inline void multiply_on_cpu(const Factor& a, const Factor& b, std::int64_t depth,
                            Products* results) {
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
    const auto add_to = [&](double Products::*member) {
      const Matrix product = right.transpose() * left;
      for (Eigen::Index i = 0; i < product.size(); ++i) results[i].*member += product(i);
    };
    add_to(&Products::value);
    for (double& element : left.reshaped()) element = a.size(element);
    for (double& element : right.reshaped()) element = b.size(element);
    add_to(&Products::magnitude);
    left = left.cwiseSign();
    right = right.cwiseSign();
    add_to(&Products::count);
  }
}

}  // namespace detail

// Writes a.lines x b.lines results, row by row. Neither may be 0.
inline void multiply(const Executor& executor, const Factor& a, const Factor& b, std::int64_t depth,
                     Products* results) {
  executor.zero(results, a.lines * b.lines);
#ifdef __CUDACC__
  if (executor.on_gpu && depth > 0) {
    return detail::multiply_on_gpu(static_cast<cudaStream_t>(executor.stream), a, b, depth,
                                   results);
  }
#endif
  detail::multiply_on_cpu(a, b, depth, results);
}

}  // namespace warpcheck
