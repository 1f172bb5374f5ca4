find_package(GTest REQUIRED)
include(GoogleTest)

foreach(folder host kernels faulty zoo controls oracles)
  add_subdirectory(${folder})
endforeach()
