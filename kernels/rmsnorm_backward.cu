// One kernel writes dx and each team's share of dgamma, and sum_partials adds the shares. It is
// built for each type with wide packs and with single elements of any stride.
#include <algorithm>

#include "kernels/detail/device.hpp"
#include "kernels/detail/dispatch.cuh"
#include "kernels/detail/rows.cuh"
#include "kernels/rmsnorm.hpp"

namespace warpcheck::kernels {
namespace {

using namespace detail;

// Leaves a thread 128 registers, for two rows each of x and dy beside gamma and dgamma.
constexpr int max_threads = 512;

template <typename T, int Width>
struct RowInputs {
  RowPart<T, Width> x;
  RowPart<T, Width> dy;
  float rsigma;
};

template <typename T, int Width>
__device__ __forceinline__ RowInputs<T, Width> load_row(const RmsnormBackward& arguments,
                                                        const RowWalker<Width>& walker,
                                                        std::int64_t row) {
  const auto* rsigma = static_cast<const float*>(arguments.rsigma.data);
  return {walker.template load<T>(arguments.x, row), walker.template load<T>(arguments.dy, row),
          walker.exists(row) ? rsigma[row * arguments.rsigma.stride] : 0.0F};
}

// `dgamma_shares` is [team][column], for the teams that have a row. `HasWholeRows` says that the
// plan has one segment, which leaves the loop with one barrier and no branch.
template <typename T, int Width, bool HasWholeRows>
__global__ void __launch_bounds__(max_threads)
    rmsnorm_backward_kernel(RmsnormBackward arguments, RowPlan plan, RowSum row_sum,
                            float* dgamma_shares) {
  constexpr int size = RowWalker<Width>::size;
  const RowWalker<Width> walker(plan, static_cast<const T*>(arguments.x.data),
                                arguments.x.row_stride);
  auto inputs = load_row<T>(arguments, walker, walker.team());
  const auto gamma = walker.template gather<T>(arguments.gamma);
  float dgamma[size] = {};
  [[maybe_unused]] int turn = 0;

  for (std::int64_t row = walker.team(); walker.block_continues(row); row += plan.teams) {
    const float rsigma = inputs.rsigma;
    float z[size];
    float w[size];
    float products = 0;
#pragma unroll
    for (int i = 0; i < size; ++i) {
      z[i] = inputs.x[i] * rsigma;
      w[i] = inputs.dy[i] * gamma[i];
      products += w[i] * z[i];
      dgamma[i] += inputs.dy[i] * z[i];
    }
    // The next row is on its way while this one is reduced.
    inputs = load_row<T>(arguments, walker, row + plan.teams);
    if constexpr (HasWholeRows) {
      products = team_sum_in_turn(products, plan.team_size, turn);
    } else if (!row_sum.complete(plan, walker, row, products)) {
      continue;
    }

    const float mean = products / static_cast<float>(plan.columns);
    float dx[size];
#pragma unroll
    for (int i = 0; i < size; ++i) dx[i] = rsigma * (w[i] - z[i] * mean);
    walker.template store<T>(arguments.dx, row, dx);
  }

  if (row_sum.of_segments == nullptr && walker.exists(walker.team())) {
    walker.scatter(dgamma_shares + walker.team() * plan.columns, dgamma);
  }
}

RowPlan plan_for(std::int64_t rows, std::int64_t columns) {
  return plan_rows(rows, columns, max_threads, multiprocessor_count());
}

std::int64_t share_count(const RowPlan& plan) { return std::min(plan.teams, plan.rows); }

bool is_valid(const RmsnormBackward& arguments) {
  const Type type = arguments.x.type;
  return arguments.rows >= 0 && arguments.columns >= 1 && !is_fp8(type) &&
         arguments.gamma.type == type && arguments.dy.type == type && arguments.dx.type == type &&
         arguments.dgamma.type == type && arguments.rsigma.type == Type::f32;
}

}  // namespace

std::size_t rmsnorm_backward_workspace_bytes(std::int64_t rows, std::int64_t columns) {
  if (rows <= 0 || columns <= 0) return 0;
  const RowPlan plan = plan_for(rows, columns);
  return (row_sum_floats(plan) + share_count(plan) * columns) * sizeof(float);
}

cudaError_t rmsnorm_backward(const RmsnormBackward& arguments, void* workspace,
                             std::size_t workspace_bytes, cudaStream_t stream) {
  if (!is_valid(arguments) ||
      workspace_bytes < rmsnorm_backward_workspace_bytes(arguments.rows, arguments.columns)) {
    return cudaErrorInvalidValue;
  }
  if (arguments.rows == 0) {
    sum_partials(nullptr, 0, arguments.columns, arguments.dgamma, stream);
    return cudaGetLastError();
  }

  const RowPlan plan = plan_for(arguments.rows, arguments.columns);
  auto* row_sums = static_cast<float*>(workspace);
  float* dgamma_shares = row_sums + row_sum_floats(plan);
  with_float_type(arguments.x.type, [&](auto zero) {
    using T = decltype(zero);
    const auto with_packs = plan.segments == 1 ? rmsnorm_backward_kernel<T, wide<T>, true>
                                               : rmsnorm_backward_kernel<T, wide<T>, false>;
    const auto kernel = fits_packs(plan, wide<T>, {arguments.x, arguments.dy, arguments.dx})
                            ? with_packs
                            : rmsnorm_backward_kernel<T, 1, false>;
    launch_passes(plan, row_sums, stream, [&](RowSum row_sum) {
      kernel<<<plan.blocks, plan.threads, 0, stream>>>(arguments, plan, row_sum, dgamma_shares);
    });
  });
  sum_partials(dgamma_shares, share_count(plan), arguments.columns, arguments.dgamma, stream);
  return cudaGetLastError();
}

}  // namespace warpcheck::kernels
