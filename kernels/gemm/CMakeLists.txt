# What calls cuBLASLt is a library of its own, so that only its users load cuBLASLt. The tiled kernel
# and the epilogue are part of warpcheck_kernels.
add_library(warpcheck_gemm STATIC
  gemm.cpp hazards.cpp lt_matmul.cpp pack.cu plan.cpp selection.cpp)
add_library(warpcheck::gemm ALIAS warpcheck_gemm)
target_link_libraries(warpcheck_gemm PUBLIC warpcheck_kernels CUDA::cublasLt)
