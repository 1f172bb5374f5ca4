# A subject as a GoogleTest suite:
#
#   cmake -B build -DCMAKE_PREFIX_PATH=WHERE_WARPCHECK_IS && cmake --build build
#   ctest --test-dir build --output-on-failure
cmake_minimum_required(VERSION 3.25)
project(googletest_example LANGUAGES CXX CUDA)

find_package(warpcheck 0.2 REQUIRED)
find_package(GTest 1.12 REQUIRED)

warpcheck_add_plugin(narrow SOURCES narrow.cu)

add_executable(narrow_test narrow_test.cpp)
target_link_libraries(narrow_test PRIVATE GTest::gtest_main)
warpcheck_link_plugins(narrow_test narrow)

enable_testing()
include(GoogleTest)
gtest_discover_tests(narrow_test)
