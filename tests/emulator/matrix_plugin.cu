// Each matrix instruction that the host can run, built for both targets.
//
// Most of these subjects are only a way to call a plug-in. They work on a copy of their workspace,
// which is the caller's own memory (matrix_trials.hpp). A name gives the shape and the types of the
// sum, of a and of b.
#include <mma.h>

#include <stdexcept>

#include "tests/emulator/matrix_trials.hpp"
#include "tests/specimens/controls/mma_subjects.cuh"

namespace matrix_plugin {

namespace cores = warpcheck::controls::tensor_cores;
namespace wmma = nvcuda::wmma;

void require_success(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <typename Trial, typename Launch>
void run_on_a_copy(const warpcheck::Call& call, const Launch& launch) {
  const size_t bytes = call.workspace_bytes();
  Trial* trials = nullptr;
  require_success(cudaMalloc(&trials, bytes));
  require_success(cudaMemcpy(trials, call.workspace<Trial>(), bytes, cudaMemcpyHostToDevice));
  launch(trials, bytes / sizeof(Trial));
  require_success(cudaGetLastError());
  require_success(cudaMemcpy(call.workspace<Trial>(), trials, bytes, cudaMemcpyDeviceToHost));
  require_success(cudaFree(trials));
}

void describe_trials(warpcheck::Subject& subject, void (*kernel)(MatrixTrial*)) {
  subject.launch = [kernel](const warpcheck::Call& call) {
    run_on_a_copy<MatrixTrial>(
        call, [kernel](MatrixTrial* trials, size_t count) { kernel<<<count, 32>>>(trials); });
  };
}

// Untyped registers suit every element type, and an instruction names as many as it needs.
#define D2 "{%0, %1}"
#define D4 "{%0, %1, %2, %3}"
#define A1 "{%4}"
#define A2 "{%4, %5}"
#define A4 "{%4, %5, %6, %7}"
#define B1 "{%8}"
#define B2 "{%8, %9}"
#define MMA_AS(name, opcode, D, A, B)                                                \
  __global__ void run_##name(MatrixTrial* trials) {                                  \
    MatrixTrial& trial = trials[blockIdx.x];                                         \
    const unsigned first = threadIdx.x * 8;                                          \
    const unsigned *a = trial.a + first, *b = trial.b + first, *c = trial.c + first; \
    unsigned d[4] = {c[0], c[1], c[2], c[3]};                                        \
    asm("mma.sync.aligned." opcode " " D ", " A ", " B ", " D ";"                    \
        : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                             \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));         \
    for (int i = 0; i < 4; ++i) trial.d[first + i] = d[i];                           \
  }                                                                                  \
  WARPCHECK_SUBJECT(name, "cast") { describe_trials(subject, run_##name); }
#define MMA(shape, sum, a, b, ...)                                                        \
  MMA_AS(mma_##shape##_##sum##_##a##_##b, #shape ".row.col." #sum "." #a "." #b "." #sum, \
         __VA_ARGS__)
#define MMA_OF_PAIRS(shape, sum, one, other, ...) \
  MMA(shape, sum, one, one, __VA_ARGS__)          \
  MMA(shape, sum, one, other, __VA_ARGS__)        \
  MMA(shape, sum, other, one, __VA_ARGS__)        \
  MMA(shape, sum, other, other, __VA_ARGS__)

MMA(m16n8k8, f32, f16, f16, D4, A2, B1)
MMA(m16n8k16, f32, f16, f16, D4, A4, B2)
MMA(m16n8k8, f16, f16, f16, D2, A2, B1)
MMA(m16n8k16, f16, f16, f16, D2, A4, B2)
MMA(m16n8k8, f32, bf16, bf16, D4, A2, B1)
MMA(m16n8k16, f32, bf16, bf16, D4, A4, B2)
MMA(m16n8k4, f32, tf32, tf32, D4, A2, B1)
MMA(m16n8k8, f32, tf32, tf32, D4, A4, B2)
MMA_OF_PAIRS(m16n8k32, f32, e4m3, e5m2, D4, A4, B2)
// These came with CUDA 12.8.
#if defined(WARPCHECK_HOST) || CUDART_VERSION >= 12080
MMA_OF_PAIRS(m16n8k16, f32, e4m3, e5m2, D4, A2, B1)
MMA_OF_PAIRS(m16n8k16, f16, e4m3, e5m2, D2, A2, B1)
MMA_OF_PAIRS(m16n8k32, f16, e4m3, e5m2, D2, A4, B2)
#endif
MMA_OF_PAIRS(m8n8k16, s32, s8, u8, D2, A1, B1)
MMA_OF_PAIRS(m16n8k16, s32, s8, u8, D4, A2, B1)
MMA_OF_PAIRS(m16n8k32, s32, s8, u8, D4, A4, B2)
MMA_AS(mma_m16n8k32_s32_s8_s8_saturating, "m16n8k32.row.col.satfinite.s32.s8.s8.s32", D4, A4, B2)

template <int M, int N, int K, typename Sum, typename T, typename Stored = T>
__global__ void run_wmma(MatrixTrial* trials) {
  MatrixTrial& trial = trials[blockIdx.x];
  wmma::fragment<wmma::matrix_a, M, N, K, T, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, M, N, K, T, wmma::col_major> b;
  wmma::fragment<wmma::accumulator, M, N, K, Sum> sum;
  wmma::load_matrix_sync(a, reinterpret_cast<const Stored*>(trial.a), K);
  wmma::load_matrix_sync(b, reinterpret_cast<const Stored*>(trial.b), K);
  wmma::load_matrix_sync(sum, reinterpret_cast<const Sum*>(trial.c), N, wmma::mem_row_major);
  wmma::mma_sync(sum, a, b, sum);
  wmma::store_matrix_sync(reinterpret_cast<Sum*>(trial.d), sum, N, wmma::mem_row_major);
}

#define WMMA(name, ...) \
  WARPCHECK_SUBJECT(wmma_##name, "cast") { describe_trials(subject, run_wmma<__VA_ARGS__>); }
WMMA(m16n16k16_f32_f16_f16, 16, 16, 16, float, __half)
WMMA(m32n8k16_f16_f16_f16, 32, 8, 16, __half, __half)
WMMA(m8n32k16_f32_bf16_bf16, 8, 32, 16, float, __nv_bfloat16)
WMMA(m16n16k8_f32_tf32_tf32, 16, 16, 8, float, wmma::precision::tf32, float)
WMMA(m16n16k16_s32_s8_s8, 16, 16, 16, int, signed char)

// The sums are stored as f32, so that no rounding hides a difference.
template <typename T>
void run_gemm_trial(const warpcheck::Call& call) {
  run_on_a_copy<GemmTrial>(call, [](GemmTrial* trial, size_t /*count*/) {
    cores::launch_gemm(reinterpret_cast<float*>(trial->d), reinterpret_cast<const T*>(trial->a),
                       reinterpret_cast<const T*>(trial->b), GemmTrial::m, GemmTrial::n,
                       GemmTrial::k, nullptr);
  });
}
WARPCHECK_SUBJECT(gemm_f16, "cast") { subject.launch = run_gemm_trial<__half>; }
WARPCHECK_SUBJECT(gemm_bf16, "cast") { subject.launch = run_gemm_trial<__nv_bfloat16>; }

// It stays 0 with no GPU.
WARPCHECK_SUBJECT(major_version, "cast") {
  subject.launch = [](const warpcheck::Call& call) {
    cudaDeviceGetAttribute(call.workspace<int>(), cudaDevAttrComputeCapabilityMajor, 0);
  };
}

// These two are real subjects.
WARPCHECK_SUBJECT(without_wait_gemm, "gemm") { cores::describe_mma_gemm<false>(subject); }
WARPCHECK_SUBJECT(without_wait_attention, "attention_forward") {
  cores::describe_mma_attention<false>(subject);
}

}  // namespace matrix_plugin
