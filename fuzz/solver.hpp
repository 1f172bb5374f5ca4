// From a comparison that a case caused, to a case that may turn it the other way.
#pragma once

#include <optional>

#include "core/domain.hpp"
#include "fuzz/tracer.hpp"
#include "properties/dice.hpp"

namespace warpcheck {

// Nothing says where a compared value came from, so this guesses: an integer from a size, a stride
// or an address, and a real from a tensor's values or an attribute. The result may lie outside the
// domain. May throw UsageError.
std::optional<Case> guess_case_for(Dice& dice, const Domain& domain, const Case& c,
                                   const Comparison& comparison);

}  // namespace warpcheck
