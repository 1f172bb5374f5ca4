# The production kernels as a library, with nothing of the harness and no CUDA compiler:
#
#   cmake -B build -DCMAKE_PREFIX_PATH=WHERE_WARPCHECK_IS && cmake --build build
#   ctest --test-dir build --output-on-failure
cmake_minimum_required(VERSION 3.25)
project(kernels_example LANGUAGES CXX)

find_package(warpcheck 0.2 REQUIRED)

add_executable(normalize normalize.cpp)
target_link_libraries(normalize PRIVATE warpcheck::kernels)

# The same kernels on the CPU.
add_executable(normalize_on_host normalize.cpp)
target_link_libraries(normalize_on_host PRIVATE warpcheck::kernels_host)

enable_testing()
add_test(NAME normalize COMMAND normalize)
add_test(NAME normalize_on_host COMMAND normalize_on_host)
set_tests_properties(normalize PROPERTIES SKIP_RETURN_CODE 77)
