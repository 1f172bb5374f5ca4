// Says in words how an output is wrong.
#pragma once

#include "properties/outcome.hpp"
#include "properties/stage.hpp"

namespace warpcheck {

// The accuracy failure of an output whose tally has wrong elements.
Outcome describe_mismatch(const StagedCase& staged, std::size_t output, const Tally& tally);

// Adds the worst element and its confirmation on the CPU. The outputs must still be in place.
void add_details(StagedCase& staged, const Contract& contract, Outcome& outcome);

}  // namespace warpcheck
