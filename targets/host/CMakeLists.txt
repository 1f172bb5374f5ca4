# The host target's CUDA: a rewriter, a shim of headers and a runtime. cmake/Plugin.cmake uses them.
add_library(warpcheck_host_rewrite STATIC
  rewrite/launches.cpp rewrite/ptx.cpp rewrite/shared.cpp rewrite/source.cpp)
target_include_directories(warpcheck_host_rewrite PUBLIC ${PROJECT_SOURCE_DIR})

add_executable(warpcheck_host_compile rewrite/main.cpp)
target_link_libraries(warpcheck_host_compile PRIVATE warpcheck_host_rewrite)
set_target_properties(warpcheck_host_compile PROPERTIES OUTPUT_NAME warpcheck-host-compile)

add_library(warpcheck_host_runtime STATIC
  runtime/device.cpp runtime/faults.cpp runtime/launch.cpp runtime/memory.cpp runtime/min_max.cpp
  runtime/rounding.cpp runtime/scheduler.cpp runtime/shared_memory.cpp runtime/stacks.cpp
  runtime/streams.cpp runtime/warps.cpp)
# The shim is not a system folder and the toolkit's is, so the shim is always searched first.
target_include_directories(warpcheck_host_runtime PUBLIC
  "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_include_directories(warpcheck_host_runtime SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(warpcheck_host_runtime
  PUBLIC Boost::context warpcheck_trace PRIVATE warpcheck_headers)
target_compile_features(warpcheck_host_runtime PUBLIC cxx_std_20)
target_compile_definitions(warpcheck_host_runtime PUBLIC
  "$<$<COMPILE_LANGUAGE:CXX>:WARPCHECK_HOST>")
target_compile_options(warpcheck_host_runtime INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-include cuda_runtime.h>"
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-strict-aliasing;-Wno-unknown-pragmas>")
