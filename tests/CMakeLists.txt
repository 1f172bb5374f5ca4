find_package(GTest REQUIRED)
include(GoogleTest)

foreach(folder host kernels faulty zoo controls properties oracles cli)
  add_subdirectory(${folder})
endforeach()
