# A plug-in for a kernel that knows nothing of warpcheck, built against an installed copy:
#
#   cmake -B build -DCMAKE_PREFIX_PATH=WHERE_WARPCHECK_IS && cmake --build build
#   ctest --test-dir build --output-on-failure
cmake_minimum_required(VERSION 3.25)
project(geglu_example LANGUAGES CXX CUDA)

find_package(warpcheck 0.2 REQUIRED)

# libgeglu.so and libgeglu.host.so
warpcheck_add_plugin(geglu SOURCES geglu.cu glue.cpp CUDA_OPTIONS --use_fast_math)

enable_testing()
add_test(NAME geglu COMMAND warpcheck::warpcheck check --load $<TARGET_FILE:geglu> --cases 200)
