# The tests use the package as a user has it: from a wheel, and outside the checkout.
function(add_python_test name label)
  add_test(NAME python.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with_wheel
    ${Python_EXECUTABLE} ${PROJECT_BINARY_DIR}/wheel ${ARGN})
  set_tests_properties(python.${name} PROPERTIES
    LABELS ${label} SKIP_RETURN_CODE 77 FIXTURES_REQUIRED wheel)
endfunction()

add_test(NAME python.Wheel COMMAND ${Python_EXECUTABLE} -m pip wheel ${PROJECT_SOURCE_DIR}
  --no-build-isolation --no-deps --wheel-dir ${PROJECT_BINARY_DIR}/wheel
  -Ccmake.source-dir=python/prebuilt -Ccmake.define.BUILD=${PROJECT_BINARY_DIR})
set_tests_properties(python.Wheel PROPERTIES LABELS cpu FIXTURES_SETUP wheel)

add_python_test(Package cpu -m "not gpu and not slow")
add_python_test(Slow slow -m slow)
set_tests_properties(python.Wheel python.Package PROPERTIES COST 500)  # So that they start early.
add_python_test(Gpu gpu -m gpu)

add_test(NAME python.OldestTorch COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with_oldest_torch
  ${PROJECT_BINARY_DIR}/oldest-torch ${PROJECT_BINARY_DIR}/wheel -m "not gpu and not slow")
set_tests_properties(python.OldestTorch PROPERTIES LABELS slow FIXTURES_REQUIRED wheel)
add_test(NAME python.NoCompiler COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_portable_wheel
  ${Python_EXECUTABLE} ${PROJECT_BINARY_DIR}/wheel)
set_tests_properties(python.NoCompiler PROPERTIES LABELS slow FIXTURES_REQUIRED wheel)

# That the benchmarks run to their last row. No time is judged.
add_test(NAME bench.Speed COMMAND ${Python_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/bench/speed
  --build ${PROJECT_BINARY_DIR} --host --divide 64 --seconds 0.01 --no-compile
  --parts cases host growth training kernels)
set_tests_properties(bench.Speed PROPERTIES LABELS slow
  PASS_REGULAR_EXPRESSION "batchnorm \\| 255 x 55, f32 \\| [0-9]" FAIL_REGULAR_EXPRESSION Traceback)
