cmake_minimum_required(VERSION 3.25)

# Machine code for Hopper, and PTX for later GPUs. ./run asks the machine's own GPU instead.
set(CMAKE_CUDA_ARCHITECTURES "90" CACHE STRING "GPU architectures to build for")
project(warpcheck VERSION 0.1.0 LANGUAGES CXX CUDA)

option(WARPCHECK_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WARPCHECK_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Plugin.cmake)

foreach(folder core targets/host kernels oracles targets properties fuzz reports subjects cli)
  add_subdirectory(${folder})
endforeach()

if(WARPCHECK_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
