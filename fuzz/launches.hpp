// Turns the GPU kernels that a case launches into features.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fuzz/features.hpp"

namespace warpcheck {

// Once in a process. Says why it cannot listen, if it cannot.
std::optional<std::string> subscribe_to_launches();

// Launches count only while this is on.
void listen_to_launches(bool is_on);

// Adds the kernels since the last call, and features for their names and geometry.
void take_launches(std::vector<Feature>& features, std::vector<std::string>& kernels);

// That it was launched at all.
Feature feature_of_kernel(const std::string& name);

}  // namespace warpcheck
