# Builds warpcheck as part of this project, which then needs all that warpcheck's own build does:
#
#   cmake -B build -DWARPCHECK_REPOSITORY=URL_OF_A_CLONE && cmake --build build
#   ctest --test-dir build --output-on-failure
cmake_minimum_required(VERSION 3.25)
project(fetch_content_example LANGUAGES CXX CUDA)

set(WARPCHECK_REPOSITORY "" CACHE STRING "The git URL of warpcheck")
set(WARPCHECK_TAG main CACHE STRING "The tag or commit to build")
if(NOT WARPCHECK_REPOSITORY)
  message(FATAL_ERROR "Say where warpcheck is, with -DWARPCHECK_REPOSITORY=URL")
endif()

include(FetchContent)
FetchContent_Declare(warpcheck
  GIT_REPOSITORY ${WARPCHECK_REPOSITORY} GIT_TAG ${WARPCHECK_TAG} OVERRIDE_FIND_PACKAGE)
FetchContent_MakeAvailable(warpcheck)

# The targets and functions are those of an installed copy, so the other examples build unchanged.
enable_testing()
add_subdirectory(../googletest googletest)
add_subdirectory(../new_operation new_operation)
