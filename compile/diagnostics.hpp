// Reads what compilers and linkers write.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/abi.h"

namespace warpcheck {

// One line that says why a step failed, from what it printed.
std::string cause_of_failure(const std::string& printed, WarpcheckTarget target);

// The prerequisites in a Makefile rule from -MD, whose target has no colon.
std::vector<std::filesystem::path> prerequisites_in(const std::string& rule);

}  // namespace warpcheck
