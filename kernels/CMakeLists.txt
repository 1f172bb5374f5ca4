# The production kernels, built from the same sources for the GPU and for the host target.
# The training kernels share most of their compile time, which goes to CUDA's headers.
warpcheck_join_cuda_sources(training_kernels
  adamw.cu cross_entropy_backward.cu cross_entropy_forward.cu cross_entropy_fused.cu
  quantize_mx.cu rotary_embedding.cu)
set(sources
  ${training_kernels}
  detail/fp8.cu
  detail/row_plan.cpp
  detail/space.cpp
  detail/sum_partials.cu
  batchnorm.cu
  cast.cu
  difference_of_squares.cu
  geglu.cu
  gemm/epilogue.cu
  gemm/tiled.cu
  rmsnorm_backward.cu
  rmsnorm_forward.cu)

add_library(warpcheck_kernels STATIC ${sources})
add_library(warpcheck::kernels ALIAS warpcheck_kernels)
set(headers $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:include/warpcheck/support>)
target_include_directories(warpcheck_kernels PUBLIC ${headers})
target_compile_features(warpcheck_kernels PUBLIC cxx_std_20)
target_link_libraries(warpcheck_kernels PUBLIC CUDA::cudart_static)

warpcheck_add_host_library(warpcheck_kernels_host SOURCES ${sources})
add_library(warpcheck::kernels_host ALIAS warpcheck_kernels_host)
target_include_directories(warpcheck_kernels_host PUBLIC ${headers})

add_subdirectory(gemm)
