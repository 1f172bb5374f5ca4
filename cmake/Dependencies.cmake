# Small libraries are linked statically or used as headers, so that a build can be copied to a GPU
# machine that has none of them.
find_package(CUDAToolkit REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS context)

find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_path(RAPIDCHECK_INCLUDE_DIR rapidcheck.h REQUIRED)
find_library(RAPIDCHECK_LIBRARY NAMES librapidcheck.a rapidcheck REQUIRED)

add_library(warpcheck_rapidcheck INTERFACE)
target_include_directories(warpcheck_rapidcheck SYSTEM INTERFACE ${RAPIDCHECK_INCLUDE_DIR})
target_link_libraries(warpcheck_rapidcheck INTERFACE ${RAPIDCHECK_LIBRARY})

# The headers that a plug-in is written against.
add_library(warpcheck_headers INTERFACE)
target_include_directories(warpcheck_headers INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(warpcheck_headers SYSTEM INTERFACE ${DLPACK_INCLUDE_DIR})
