// Contracts in words, and the ways to loosen one.
#pragma once

#include <string>
#include <vector>

#include "core/call.hpp"

namespace warpcheck {

// How the contract differs from the default, a setting each, as in "fast_math = true".
std::vector<std::string> settings_of(const Contract& contract);

// Each step that loosens the contract in one respect, the mildest first.
std::vector<Contract> looser_contracts(const Contract& contract);

}  // namespace warpcheck
