#include "kernels/gemm/epilogue.hpp"

#include <algorithm>
#include <bit>

#include "kernels/detail/arithmetic.hpp"
#include "kernels/gemm/epilogue.cuh"

namespace warpcheck::kernels::gemm_detail {
namespace {

constexpr unsigned block_size = 256;
// Loads that a thread has in flight.
constexpr int columns_per_thread = 8;

// `rows` neighbouring threads run down a column.
__global__ void __launch_bounds__(block_size)
    epilogue_kernel(const GemmProblem problem, const float* sums, std::int64_t leading,
                    unsigned rows, unsigned row_blocks) {
  const std::int64_t row = blockIdx.x % row_blocks * rows + threadIdx.x % rows;
  const std::int64_t first_column =
      std::int64_t{blockIdx.x / row_blocks * (block_size / rows) + threadIdx.x / rows} *
      columns_per_thread;
  const std::int64_t columns = row < problem.m ? problem.n - first_column : 0;

  float values[columns_per_thread];
#pragma unroll
  for (int i = 0; i < columns_per_thread; ++i) {
    values[i] = i < columns ? sums[row + (first_column + i) * leading] : 0;
  }
  Epilogue epilogue(problem);
  if (epilogue.only_rounds()) return epilogue.round_along_row(row, first_column, values, columns);
#pragma unroll
  for (int i = 0; i < columns_per_thread; ++i) {
    if (i < columns) values[i] = epilogue.pre(row, first_column + i, values[i]);
  }
#pragma unroll
  for (int i = 0; i < columns_per_thread; ++i) {
    if (i < columns) epilogue.write(row, first_column + i, values[i]);
  }
  epilogue.publish_amax();
}

}  // namespace

GemmProblem start_epilogue(GemmProblem problem, cudaStream_t stream) {
  problem.scaling = detail::begin_output(problem.scaling, problem.d.type, stream);
  return problem;
}

cudaError_t apply_epilogue(const GemmProblem& problem, const float* sums, std::int64_t leading,
                           cudaStream_t stream) {
  const unsigned rows = std::min(std::bit_ceil(static_cast<unsigned>(problem.m)), block_size);
  const auto row_blocks = static_cast<unsigned>(detail::divide_up(problem.m, rows));
  const auto column_blocks =
      static_cast<unsigned>(detail::divide_up(problem.n, block_size / rows * columns_per_thread));
  const unsigned grid = row_blocks * column_blocks;
  epilogue_kernel<<<grid, block_size, 0, stream>>>(problem, sums, leading, rows, row_blocks);
  return cudaGetLastError();
}

}  // namespace warpcheck::kernels::gemm_detail
