#include "kernels/gemm/gemm.hpp"

#include <stdexcept>

#include "kernels/gemm/epilogue.hpp"
#include "kernels/gemm/pack.hpp"
#include "kernels/gemm/plan.hpp"
#include "kernels/gemm/tiled.hpp"

namespace warpcheck::kernels {
namespace {

using gemm_detail::Plan;
using gemm_detail::Route;
using gemm_detail::Step;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string(cudaGetErrorName(status)) + ": " +
                           cudaGetErrorString(status));
}

// The call's const pointers to packed operands and to copies of scalars are into the workspace.
void* in_workspace(const void* pointer) { return const_cast<void*>(pointer); }

void pack_operands(const Step& step, cudaStream_t stream) {
  const GemmProblem& panel = step.panel;
  const GemmProblem& call = step.call;
  if (step.packs_a) {
    check(gemm_detail::pack(panel.a, panel.m, panel.k, in_workspace(call.a.data), call.m,
                            call.a.row_stride, stream));
  }
  if (step.packs_b) {
    check(gemm_detail::pack(transposed(panel.b), panel.n, panel.k, in_workspace(call.b.data),
                            call.n, call.b.column_stride, stream));
  }
}

void copy_scalar(void* to, const void* from, cudaStream_t stream) {
  if (to != from) check(cudaMemcpyAsync(to, from, sizeof(float), cudaMemcpyDeviceToDevice, stream));
}

void run_fused(const Step& step, const LtLibrary& library, cudaStream_t stream) {
  const GemmProblem& panel = step.panel;
  const GemmProblem& call = step.call;
  copy_scalar(in_workspace(call.a_scale_inv), panel.a_scale_inv, stream);
  copy_scalar(in_workspace(call.b_scale_inv), panel.b_scale_inv, stream);
  copy_scalar(in_workspace(call.scaling.scale), panel.scaling.scale, stream);
  library.run(call, step.algorithm, step.library_workspace, stream);
  copy_scalar(panel.scaling.amax, call.scaling.amax, stream);
}

void run_staged(const Step& step, const LtLibrary& library, cudaStream_t stream) {
  library.run(step.call, step.algorithm, step.library_workspace, stream);
  if (!step.ends_sum) return;
  const Matrix& sums = step.call.d;
  check(gemm_detail::apply_epilogue(step.panel, static_cast<const float*>(sums.data),
                                    sums.column_stride, stream));
}

}  // namespace

std::size_t Gemm::workspace_bytes(const GemmProblem& problem) {
  return gemm_detail::make_plan(problem, nullptr, selector_).workspace_bytes;
}

void Gemm::run(const GemmProblem& problem, void* workspace, std::size_t workspace_bytes,
               cudaStream_t stream) {
  if (alignment_of(workspace) < 256) {
    throw std::invalid_argument("gemm's workspace must be 256-byte aligned");
  }
  if (!has_scalars(problem)) throw std::invalid_argument("one of gemm's FP8 scalars is null");
  const Plan plan = gemm_detail::make_plan(problem, workspace, selector_);
  if (workspace_bytes < plan.workspace_bytes) {
    throw std::invalid_argument("gemm needs " + std::to_string(plan.workspace_bytes) +
                                " bytes of workspace, and has " + std::to_string(workspace_bytes));
  }
  if (plan.route == Route::tiled) return check(gemm_tiled(problem, stream));

  gemm_detail::start_epilogue(problem, stream);
  check(cudaGetLastError());
  for (const Step& step : plan.steps) {
    pack_operands(step, stream);
    if (plan.route == Route::fused) {
      run_fused(step, selector_.library(), stream);
    } else {
      run_staged(step, selector_.library(), stream);
    }
  }
}

std::string Gemm::describe(const GemmProblem& problem) {
  const Plan plan = gemm_detail::make_plan(problem, nullptr, selector_);
  if (plan.route == Route::tiled) return "tiled";
  const Step& first = plan.steps.front();
  std::string text = plan.route == Route::fused ? "fused" : "staged";
  if (plan.steps.size() > 1) text += " in " + std::to_string(plan.steps.size()) + " panels";
  if (first.packs_a != first.packs_b) text += ", one operand packed";
  if (first.packs_a && first.packs_b) text += ", both operands packed";
  return text + ", algorithm " + std::to_string(first.algorithm.id()) + ", tile " +
         std::to_string(first.algorithm.tile()) + ", splits " +
         std::to_string(first.algorithm.splits());
}

}  // namespace warpcheck::kernels
