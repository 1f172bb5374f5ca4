add_library(warpcheck_workers STATIC
  expected.cpp protocol.cpp services.cpp shared_search.cpp supervisor.cpp turns.cpp worker.cpp
  worker_process.cpp worker_state.cpp)
target_link_libraries(warpcheck_workers PUBLIC warpcheck_coverage warpcheck_properties)
warpcheck_compile_as_one_cold(warpcheck_workers)
