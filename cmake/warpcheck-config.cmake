# What find_package(warpcheck) reads in an installed copy.
if(CMAKE_VERSION VERSION_LESS 3.25)
  set(warpcheck_FOUND FALSE)
  set(warpcheck_NOT_FOUND_MESSAGE "warpcheck needs CMake 3.25 or later")
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(CUDAToolkit)
# Only a plug-in with an operation of its own needs it.
find_package(Eigen3 QUIET NO_MODULE)

include("${CMAKE_CURRENT_LIST_DIR}/Targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Plugin.cmake")
