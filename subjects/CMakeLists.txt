# The production kernels as a plug-in, for both targets.
set(glue
  batchnorm.cpp
  cast.cpp
  difference_of_squares.cpp
  geglu.cpp
  gemm/gemm.cpp
  rmsnorm.cpp)

warpcheck_add_plugin(warpcheck_subjects
  SOURCES ${glue}
  CUDA_LIBRARIES warpcheck_gemm warpcheck_kernels
  HOST_LIBRARIES warpcheck_kernels_host)

# Nearly all of a glue file's compile time goes to the headers, so they are compiled as one.
set_source_files_properties(${glue} PROPERTIES UNITY_GROUP glue)
set_target_properties(warpcheck_subjects warpcheck_subjects_host PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

add_subdirectory(gemm)
