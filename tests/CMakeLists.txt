find_package(GTest REQUIRED)
include(GoogleTest)

foreach(folder host kernels faulty zoo controls)
  add_subdirectory(${folder})
endforeach()
