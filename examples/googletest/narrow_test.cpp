#include "warpcheck/gtest.hpp"

WARPCHECK_SUITE(my_cast, "--cases", "200");
