// Makes a subject a GoogleTest suite, with a test for each property:
//
//   WARPCHECK_SUITE(my_rmsnorm);
//   WARPCHECK_SUITE(my_softmax, "--cases", "200", "--set", "H=4096");
//
// Further arguments are those of `warpcheck check`. CMake's warpcheck_link_plugins says which
// plug-ins hold the subjects. A test runs the program, so a crash or a hang fails that test alone.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "warpcheck/detail/suite.hpp"

#if !__has_include("warpcheck_linked_plugins.hpp")
#error "this file's target needs warpcheck_link_plugins(<target> <plug-in>...) in CMake"
#endif
#include "warpcheck_linked_plugins.hpp"

namespace warpcheck::detail {

inline void report(const TestResult& result, const char* file, int line) {
  if (result.status == TestResult::failed) ADD_FAILURE_AT(file, line) << result.text;
  if (result.status == TestResult::skipped) GTEST_SKIP() << result.text;
}

}  // namespace warpcheck::detail

#define WARPCHECK_DETAIL_TEST(subject, property, ...)                                \
  TEST(subject, property) {                                                          \
    ::warpcheck::detail::report(                                                     \
        ::warpcheck::detail::run_test(WARPCHECK_LINKED_PLUGINS, #subject, #property, \
                                      GTEST_FLAG_GET(random_seed), {__VA_ARGS__}),   \
        __FILE__, __LINE__);                                                         \
  }

#define WARPCHECK_SUITE(subject, ...)                      \
  WARPCHECK_DETAIL_TEST(subject, accuracy, __VA_ARGS__)    \
  WARPCHECK_DETAIL_TEST(subject, memory, __VA_ARGS__)      \
  WARPCHECK_DETAIL_TEST(subject, determinism, __VA_ARGS__) \
  WARPCHECK_DETAIL_TEST(subject, stream, __VA_ARGS__)      \
  static_assert(true)
