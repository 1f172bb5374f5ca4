// One cublasLtMatmul call, with no repair: what it can express, its algorithms, and the launch.
// It always computes in fp32 without fast accumulation. Library errors throw std::runtime_error.
#pragma once

#include <cublasLt.h>
#include <cuda_runtime.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/gemm/problem.hpp"

namespace warpcheck::kernels {

// A matrix as the library takes it: contiguous columns or rows, `leading` elements apart.
struct LtLayout {
  bool row_major = false;
  std::int64_t leading = 0;
};

// Nothing where the strides have no such form. A view that has both gets the preferred one.
std::optional<LtLayout> lt_layout(const ConstMatrix& view, std::int64_t rows, std::int64_t columns,
                                  bool prefer_row_major);

// The largest power of two, up to 256, that divides the address.
int alignment_of(const void* pointer);

// Whether the problem is not empty and has the form of a call: a and b with a layout, d and pre
// column-major, pre aligned as the library requires, and a contiguous bias along m. The library may
// still have no algorithm for it.
bool lt_expresses(const GemmProblem& problem);

// Everything about an expressible problem that its choice of algorithm may depend on.
using LtKey = std::array<std::int64_t, 22>;
LtKey lt_key(const GemmProblem& problem);

struct LtAlgorithm {
  cublasLtMatmulAlgo_t handle{};
  std::size_t workspace_bytes = 0;

  int id() const { return setting(CUBLASLT_ALGO_CONFIG_ID); }
  int tile() const { return setting(CUBLASLT_ALGO_CONFIG_TILE_ID); }
  int splits() const { return setting(CUBLASLT_ALGO_CONFIG_SPLITK_NUM); }
  bool uses_tensor_cores() const;

 private:
  int setting(cublasLtMatmulAlgoConfigAttributes_t attribute) const;
};

// The library on the device that is current at construction. Every problem must be expressible.
// Only `run` uses the memory behind a pointer; the others look at its alignment alone.
class LtLibrary {
 public:
  LtLibrary();

  // The device's: 90 for compute capability 9.0.
  int capability() const { return capability_; }

  // The heuristic's best algorithms, at most `count` and possibly none. They need at most 32 MiB
  // of workspace, and those that split k keep their partial sums in fp32.
  std::vector<LtAlgorithm> algorithms(const GemmProblem& problem, int count) const;

  // The same algorithm with k split another number of ways, if the library allows that.
  std::optional<LtAlgorithm> with_splits(const GemmProblem& problem, LtAlgorithm algorithm,
                                         int splits) const;

  // Writes d, pre and amax, but not scale_inv. The workspace is 256-byte aligned.
  void run(const GemmProblem& problem, const LtAlgorithm& algorithm, void* workspace,
           cudaStream_t stream) const;

 private:
  struct Destroy {
    void operator()(cublasLtHandle_t handle) const { cublasLtDestroy(handle); }
  };
  std::unique_ptr<cublasLtContext, Destroy> handle_;
  int capability_ = 0;
};

}  // namespace warpcheck::kernels
