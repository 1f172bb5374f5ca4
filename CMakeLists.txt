cmake_minimum_required(VERSION 3.25)

# Machine code for Hopper, and PTX that the driver compiles for any other GPU from Turing on.
set(CMAKE_CUDA_ARCHITECTURES "90" CACHE STRING "GPU architectures to build for")
project(warpcheck VERSION 0.1.0 LANGUAGES CXX CUDA)

option(WARPCHECK_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WARPCHECK_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Plugin.cmake OPTIONAL)

if(WARPCHECK_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
endif()

set(WARPCHECK_FOLDERS core targets/host kernels oracles targets properties reports subjects cli
  tests/host tests/kernels tests CACHE STRING "")
foreach(folder IN LISTS WARPCHECK_FOLDERS)
  add_subdirectory(${folder})
endforeach()
