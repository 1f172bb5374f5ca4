# An operation that warpcheck does not have, and a kernel for it. It needs Eigen.
#
#   cmake -B build -DCMAKE_PREFIX_PATH=WHERE_WARPCHECK_IS && cmake --build build
#   ctest --test-dir build --output-on-failure
#
# Or, with no build system: warpcheck check operation.cu kernel.cu
cmake_minimum_required(VERSION 3.25)
project(new_operation_example LANGUAGES CXX CUDA)

find_package(warpcheck 0.2 REQUIRED)

warpcheck_add_plugin(fused SOURCES operation.cu kernel.cu)

enable_testing()
add_test(NAME rmsnorm_silu
  COMMAND warpcheck::warpcheck check --load $<TARGET_FILE:fused> --cases 200)
