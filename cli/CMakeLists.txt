add_executable(warpcheck arguments.cpp main.cpp sources.cpp)
target_link_libraries(warpcheck PRIVATE warpcheck_fuzz warpcheck_html warpcheck_reports CLI11::CLI11)
add_dependencies(warpcheck warpcheck_subjects warpcheck_subjects_host)
