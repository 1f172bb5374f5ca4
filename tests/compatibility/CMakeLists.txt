# What users of a release rely on still holds. Each folder that is named after a commit has what
# that release stored. To add a release, run ./record COMMIT and commit the folder that it makes.
#
# These never skip: a missing tool or commit is a failure.
get_target_property(eigen Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
list(JOIN eigen ":" eigen)
set(environment
  "WARPCHECK=$<TARGET_FILE:warpcheck>" "WHEELS=${PROJECT_BINARY_DIR}/wheel"
  "TARBALL=${PROJECT_BINARY_DIR}/tests/examples/${package_name}.tar.gz"
  "CMAKE=${CMAKE_COMMAND}" "CTEST=${CMAKE_CTEST_COMMAND}" "CXX=${CMAKE_CXX_COMPILER}"
  "CUDACXX=${CMAKE_CUDA_COMPILER}" "EIGEN_INCLUDE=${eigen}" PYTHONDONTWRITEBYTECODE=1)

# Further arguments are the script's classes of tests. With none, all run.
function(add_compatibility_test commit name label fixture python script)
  set(test compatibility.${commit}.${name})
  add_test(NAME ${test} COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${commit} ${ARGN})
  set_tests_properties(${test} PROPERTIES
    LABELS ${label} ENVIRONMENT "${environment}" FIXTURES_REQUIRED "${fixture}")
endfunction()

if(WARPCHECK_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
endif()

file(GLOB recipes CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */build.json)
foreach(recipe IN LISTS recipes)
  cmake_path(GET recipe PARENT_PATH commit)
  add_compatibility_test(${commit} Stored cpu "" python3 stored_test.py)
  add_compatibility_test(${commit} Pages slow tarball python3 documented_test.py Pages)
  add_compatibility_test(${commit} Examples slow tarball python3 documented_test.py Examples)
  if(WARPCHECK_PYTHON)
    add_compatibility_test(${commit} Python slow wheel ${Python_EXECUTABLE} documented_test.py Python)
  endif()
endforeach()

# Never built. They tell the linter how to read the plug-in.
warpcheck_add_host_library(compatibility_for_lint
  SOURCES plugin/subjects.cu plugin/array_operation.cu LIBRARIES warpcheck::headers)
set_target_properties(compatibility_for_lint PROPERTIES EXCLUDE_FROM_ALL ON)
warpcheck_portable_sources(plugin/operation.cu)
