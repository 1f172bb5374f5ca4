cmake_minimum_required(VERSION 3.25)

include(cmake/Architectures.cmake)
project(warpcheck VERSION 0.2.0 LANGUAGES CXX CUDA)

if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.4)
  message(FATAL_ERROR "warpcheck needs CUDA 12.4 or later, and ${CMAKE_CUDA_COMPILER} is of "
    "${CMAKE_CUDA_COMPILER_VERSION}. Set CUDACXX to another nvcc, and use a new build folder")
endif()
if(PROJECT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
  message(FATAL_ERROR "The build would overwrite include/. Give it a folder of its own: -B build")
endif()

option(WARPCHECK_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WARPCHECK_PYTHON "Build the Python package's extension, for Python_EXECUTABLE" OFF)
option(WARPCHECK_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Plugin.cmake)
include(cmake/Units.cmake)

# Each includes only those before it. .ci/layers.py checks that.
set(folders core support oracles cases targets emulator coverage properties workers findings
  reports runs fuzz compile mutation commands kernels)
if(PROJECT_IS_TOP_LEVEL OR WARPCHECK_TESTS)
  list(APPEND folders kernels/subjects)
  set(only_on_demand "")
else()
  # A parent project builds only what its targets use. The program waits for the production
  # subjects, and they take longer to compile than all of it.
  add_custom_target(warpcheck_subjects)
  add_custom_target(warpcheck_subjects_host)
  set(only_on_demand EXCLUDE_FROM_ALL)
endif()
foreach(folder IN LISTS folders)
  add_subdirectory(${folder} ${only_on_demand})
endforeach()

# For `check --coverage` of the production kernels.
warpcheck_keep_ptx(warpcheck_kernels)

# Every case's time goes to these, so a parent's debugging build optimises them all the same.
if(NOT PROJECT_IS_TOP_LEVEL AND CMAKE_BUILD_TYPE MATCHES "^(Debug)?$")
  foreach(name operations arrays judge targets host_runtime trace)
    target_compile_options(warpcheck_${name} PRIVATE
      "$<IF:$<COMPILE_LANGUAGE:CUDA>,-Xcompiler=-O2,-O2>")
  endforeach()
endif()

include(cmake/Install.cmake)

if(WARPCHECK_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
if(WARPCHECK_PYTHON)
  add_subdirectory(python)
endif()
if(WARPCHECK_TESTS)
  warpcheck_add_quick_target()
endif()
