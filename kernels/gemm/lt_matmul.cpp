#include "kernels/gemm/lt_matmul.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <string>

namespace warpcheck::kernels {
namespace {

// What the cuBLAS manual advises for Hopper and later.
constexpr std::uint64_t workspace_limit = std::uint64_t{32} << 20;

void check(cublasStatus_t status, const char* what) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(std::string(what) + ": " + cublasLtGetStatusName(status));
}

cudaDataType_t library_type(Type type) {
  constexpr cudaDataType_t types[] = {CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF, CUDA_R_8F_E4M3,
                                      CUDA_R_8F_E5M2};
  return types[static_cast<int>(type)];
}

// Where a view has both layouts, a and b take the one with k contiguous, which FP8 requires.
std::optional<LtLayout> layout_of_a(const GemmProblem& problem) {
  return lt_layout(problem.a, problem.m, problem.k, true);
}

std::optional<LtLayout> layout_of_b(const GemmProblem& problem) {
  return lt_layout(problem.b, problem.k, problem.n, false);
}

std::optional<LtLayout> layout_of_output(const GemmProblem& problem, const Matrix& output) {
  const auto layout = lt_layout(output, problem.m, problem.n, false);
  return layout && !layout->row_major ? layout : std::nullopt;
}

// The heuristic checks neither condition, and its kernel then faults.
bool pre_fits(const GemmProblem& problem) {
  const std::optional<LtLayout> layout = layout_of_output(problem, problem.pre);
  return layout && layout->leading % 8 == 0 && alignment_of(problem.pre.data) >= 16;
}

LtLayout required(const std::optional<LtLayout>& layout) {
  if (!layout) throw std::invalid_argument("cuBLASLt cannot express these strides");
  return *layout;
}

// The descriptors of one call. They are initialised in place and own nothing.
struct Descriptors {
  explicit Descriptors(const GemmProblem& problem) {
    const LtLayout a_layout = required(layout_of_a(problem));
    const LtLayout b_layout = required(layout_of_b(problem));
    const LtLayout d_layout = required(layout_of_output(problem, problem.d));
    describe(a, problem.a.type, problem.m, problem.k, a_layout);
    describe(b, problem.b.type, problem.k, problem.n, b_layout);
    describe(d, problem.d.type, problem.m, problem.n, d_layout);
    // C cannot be FP8. It is then not read, but its type must be that of the bias.
    describe(c, is_fp8(problem.d.type) ? Type::bf16 : problem.d.type, problem.m, problem.n,
             d_layout);

    check(cublasLtMatmulDescInit(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F),
          "cublasLtMatmulDescInit");
    set(CUBLASLT_MATMUL_DESC_TRANSA, a_layout.row_major ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, b_layout.row_major ? CUBLAS_OP_T : CUBLAS_OP_N);
    describe_epilogue(problem);
    if (problem.scaled) {
      set_pointer(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, problem.a_scale_inv);
      set_pointer(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, problem.b_scale_inv);
    }
    if (is_fp8(problem.d.type)) {
      set_pointer(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, problem.scaling.scale);
      set_pointer(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, problem.scaling.amax);
    }
  }

  cublasLtMatmulDescOpaque_t operation{};
  cublasLtMatrixLayoutOpaque_t a{}, b{}, c{}, d{};

 private:
  // The library sees a row-major matrix as the transpose of a column-major one.
  static void describe(cublasLtMatrixLayoutOpaque_t& matrix, Type type, std::int64_t rows,
                       std::int64_t columns, LtLayout layout) {
    if (layout.row_major) std::swap(rows, columns);
    check(cublasLtMatrixLayoutInit(&matrix, library_type(type), rows, columns, layout.leading),
          "cublasLtMatrixLayoutInit");
  }

  void describe_epilogue(const GemmProblem& problem) {
    const bool biased = problem.bias_axis != BiasAxis::none;
    const bool fp8 = is_fp8(problem.a.type);
    if (problem.gelu) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE,
          biased ? CUBLASLT_EPILOGUE_GELU_AUX_BIAS : CUBLASLT_EPILOGUE_GELU_AUX);
      set_pointer(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, problem.pre.data);
      set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD,
          required(layout_of_output(problem, problem.pre)).leading);
      if (fp8) set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, library_type(problem.pre.type));
    } else if (biased) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    }
    if (biased) {
      set_pointer(CUBLASLT_MATMUL_DESC_BIAS_POINTER, problem.bias.data);
      if (fp8) set(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, library_type(problem.bias.type));
    }
  }

  template <typename Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) {
    check(cublasLtMatmulDescSetAttribute(&operation, attribute, &value, sizeof value),
          "cublasLtMatmulDescSetAttribute");
  }

  // In a query a pointer may be a bare alignment, and the library would read null as "absent".
  void set_pointer(cublasLtMatmulDescAttributes_t attribute, const void* pointer) {
    set(attribute, pointer != nullptr ? reinterpret_cast<std::uintptr_t>(pointer) : 256);
  }
};

template <typename Value>
void prefer(cublasLtMatmulPreferenceOpaque_t& preference,
            cublasLtMatmulPreferenceAttributes_t attribute, Value value) {
  check(cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof value),
        "cublasLtMatmulPreferenceSetAttribute");
}

}  // namespace

std::optional<LtLayout> lt_layout(const ConstMatrix& view, std::int64_t rows, std::int64_t columns,
                                  bool prefer_row_major) {
  for (const bool row_major : {prefer_row_major, !prefer_row_major}) {
    const ConstMatrix lines = row_major ? transposed(view) : view;
    const std::int64_t length = row_major ? columns : rows;
    const std::int64_t count = row_major ? rows : columns;
    // The stride of an axis of size 1 means nothing.
    const std::int64_t leading = count == 1 ? length : lines.column_stride;
    if ((length == 1 || lines.row_stride == 1) && leading >= length) {
      return LtLayout{row_major, leading};
    }
  }
  return std::nullopt;
}

int alignment_of(const void* pointer) {
  return 1 << std::countr_zero(reinterpret_cast<std::uintptr_t>(pointer) | 256U);
}

bool lt_expresses(const GemmProblem& problem) {
  const bool bias_fits =
      problem.bias_axis == BiasAxis::none ||
      (problem.bias_axis == BiasAxis::m && (problem.bias.stride == 1 || problem.m == 1));
  return std::min({problem.m, problem.k, problem.n}) > 0 && bias_fits && layout_of_a(problem) &&
         layout_of_b(problem) && layout_of_output(problem, problem.d) &&
         (!problem.gelu || pre_fits(problem));
}

LtKey lt_key(const GemmProblem& problem) {
  const auto code = [](auto value) { return static_cast<std::int64_t>(value); };
  // 0 stands for a tensor that the problem does not use.
  const auto alignment = [](bool used, const void* data) { return used ? alignment_of(data) : 0; };
  const LtLayout a = required(layout_of_a(problem));
  const LtLayout b = required(layout_of_b(problem));
  const bool fp8_output = is_fp8(problem.d.type);
  return {problem.m,
          problem.k,
          problem.n,
          code(problem.a.type),
          code(problem.b.type),
          code(problem.d.type),
          code(a.row_major),
          code(b.row_major),
          code(problem.accumulate),
          a.leading,
          b.leading,
          required(layout_of_output(problem, problem.d)).leading,
          problem.gelu ? required(layout_of_output(problem, problem.pre)).leading : 0,
          alignment_of(problem.a.data),
          alignment_of(problem.b.data),
          alignment_of(problem.d.data),
          alignment(problem.bias_axis != BiasAxis::none, problem.bias.data),
          alignment(problem.gelu, problem.pre.data),
          alignment(problem.scaled, problem.a_scale_inv),
          alignment(problem.scaled, problem.b_scale_inv),
          alignment(fp8_output, problem.scaling.scale),
          alignment(fp8_output, problem.scaling.amax)};
}

bool LtAlgorithm::uses_tensor_cores() const {
  std::uint64_t flags = 0;
  std::size_t written = 0;
  check(cublasLtMatmulAlgoCapGetAttribute(&handle, CUBLASLT_ALGO_CAP_NUMERICAL_IMPL_FLAGS, &flags,
                                          sizeof flags, &written),
        "cublasLtMatmulAlgoCapGetAttribute");
  return (flags & CUBLASLT_NUMERICAL_IMPL_FLAGS_TENSOR_OP_MASK) != 0;
}

int LtAlgorithm::setting(cublasLtMatmulAlgoConfigAttributes_t attribute) const {
  std::int32_t value = 0;
  std::size_t written = 0;
  check(cublasLtMatmulAlgoConfigGetAttribute(&handle, attribute, &value, sizeof value, &written),
        "cublasLtMatmulAlgoConfigGetAttribute");
  return value;
}

LtLibrary::LtLibrary() {
  cublasLtHandle_t handle = nullptr;
  check(cublasLtCreate(&handle), "cublasLtCreate");
  handle_.reset(handle);

  int device = 0;
  int major = 0;
  int minor = 0;
  if (cudaGetDevice(&device) != cudaSuccess ||
      cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device) != cudaSuccess ||
      cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device) != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(cudaGetLastError()));
  }
  capability_ = 10 * major + minor;
}

std::vector<LtAlgorithm> LtLibrary::algorithms(const GemmProblem& problem, int count) const {
  cublasLtMatmulPreferenceOpaque_t preference{};
  check(cublasLtMatmulPreferenceInit(&preference), "cublasLtMatmulPreferenceInit");
  prefer(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_limit);
  prefer(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  prefer(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(problem.a.data));
  prefer(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(problem.b.data));
  prefer(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(problem.d.data));
  prefer(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(problem.d.data));

  Descriptors call(problem);
  std::vector<cublasLtMatmulHeuristicResult_t> results(count);
  int found = 0;
  const cublasStatus_t status =
      cublasLtMatmulAlgoGetHeuristic(handle_.get(), &call.operation, &call.a, &call.b, &call.c,
                                     &call.d, &preference, count, results.data(), &found);
  // Some combinations of types and epilogue that it lacks count as invalid values.
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE) return {};
  check(status, "cublasLtMatmulAlgoGetHeuristic");

  std::vector<LtAlgorithm> algorithms;
  for (int i = 0; i < found; ++i) {
    if (results[i].state != CUBLAS_STATUS_SUCCESS) continue;
    algorithms.push_back({results[i].algo, results[i].workspaceSize});
  }
  return algorithms;
}

std::optional<LtAlgorithm> LtLibrary::with_splits(const GemmProblem& problem, LtAlgorithm algorithm,
                                                  int splits) const {
  const auto configure = [&](cublasLtMatmulAlgoConfigAttributes_t attribute, std::int32_t value) {
    check(cublasLtMatmulAlgoConfigSetAttribute(&algorithm.handle, attribute, &value, sizeof value),
          "cublasLtMatmulAlgoConfigSetAttribute");
  };
  configure(CUBLASLT_ALGO_CONFIG_SPLITK_NUM, splits);
  configure(CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME,
            splits > 1 ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE : CUBLASLT_REDUCTION_SCHEME_NONE);

  Descriptors call(problem);
  cublasLtMatmulHeuristicResult_t result{};
  if (cublasLtMatmulAlgoCheck(handle_.get(), &call.operation, &call.a, &call.b, &call.c, &call.d,
                              &algorithm.handle, &result) != CUBLAS_STATUS_SUCCESS ||
      result.workspaceSize > workspace_limit) {
    return std::nullopt;
  }
  algorithm.workspace_bytes = result.workspaceSize;
  return algorithm;
}

void LtLibrary::run(const GemmProblem& problem, const LtAlgorithm& algorithm, void* workspace,
                    cudaStream_t stream) const {
  Descriptors call(problem);
  const float alpha = 1;
  const float beta = problem.accumulate ? 1 : 0;
  const void* c = is_fp8(problem.d.type) ? nullptr : problem.d.data;
  check(cublasLtMatmul(handle_.get(), &call.operation, &alpha, problem.a.data, &call.a,
                       problem.b.data, &call.b, &beta, c, &call.c, problem.d.data, &call.d,
                       &algorithm.handle, workspace, algorithm.workspace_bytes, stream),
        "cublasLtMatmul");
}

}  // namespace warpcheck::kernels
