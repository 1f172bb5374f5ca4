// Turns any GemmProblem into calls that cuBLASLt takes, and lays out their workspace. Planning
// launches nothing, and reads no memory behind the problem's pointers or the workspace's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/gemm/lt_matmul.hpp"
#include "kernels/gemm/selection.hpp"

namespace warpcheck::kernels::gemm_detail {

enum class Route {
  fused,   // One library call writes the outputs.
  staged,  // Library calls write fp32 sums, and the epilogue kernel writes the outputs.
  tiled    // The tiled kernel: a size is 0, or the library has no trusted algorithm.
};

// One library call.
struct Step {
  // A window of the problem along m, k and n, in the caller's memory.
  GemmProblem panel;
  // What the library is given. A pointer that differs from the panel's is into the workspace: a
  // packed operand, an aligned copy of a scalar, or the staged sums as d.
  GemmProblem call;
  bool packs_a = false;
  bool packs_b = false;
  // Whether the panel reaches the end of k. Staged sums are then complete.
  bool ends_sum = true;
  LtAlgorithm algorithm;
  void* library_workspace = nullptr;
};

struct Plan {
  Route route = Route::tiled;
  std::vector<Step> steps;
  std::size_t workspace_bytes = 0;
};

// `workspace` is 256-byte aligned, and null will do where only the size is wanted.
Plan make_plan(const GemmProblem& problem, void* workspace, AlgorithmSelector& selector);

}  // namespace warpcheck::kernels::gemm_detail
