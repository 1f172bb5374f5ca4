add_library(warpcheck_coverage STATIC
  coverage.cpp device_functions.cpp reach.cpp recorder.cpp
  host/edges.cpp host/machine_code.cpp
  ptx/embedded.cpp ptx/instrument.cpp ptx/module.cpp ptx/probes.cpp ptx/twin_compiler.cpp
  ptx/twins.cpp)
target_link_libraries(warpcheck_coverage PUBLIC warpcheck_targets warpcheck_host_rewrite
  PRIVATE ${ZSTD_LIBRARY} CUDA::toolkit)
target_include_directories(warpcheck_coverage SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR})
warpcheck_compile_as_one_cold(warpcheck_coverage)
