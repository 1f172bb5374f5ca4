// From a comparison that a case caused, to a case that may turn it the other way.
#pragma once

#include <optional>

#include "cases/domain.hpp"
#include "cases/search/dice.hpp"
#include "fuzz/tracer.hpp"

namespace warpcheck {

// For each dim of a case, in order: the step that has lain between all its sizes that led to a
// comparison. 0 or nothing where only one size has.
using Grains = std::vector<std::int64_t>;

struct Guess {
  Case c;
  Comparison aim;  // As it was before the change.
  // The integer of the case that was changed, if one was, and what it had been.
  std::optional<std::size_t> field;
  std::int64_t old_value = 0;
  int follow_ups = 0;  // How many guesses at the same comparison led to it.
};

// Whether it is an attribute with a range, of which only whole numbers are drawn. A kernel may take
// it as an integer, so no other number is tried.
bool takes_any_count(const Choice& choice);

// Nothing says where a compared value came from, so this guesses: an integer from a size, a stride,
// an address, a count, an index or a tensor of integers, and a real from a tensor's values or an
// attribute. The result may lie outside the domain. May throw UsageError.
std::optional<Guess> guess_case_for(Dice& dice, const Domain& domain, const Case& c,
                                    const Comparison& comparison, const Grains& grains);

// After a guess has moved its comparison without settling it, another at the same integer.
std::optional<Guess> follow_up(Dice& dice, const Domain& domain, const Guess& last,
                               const Comparison& now, const Grains& grains);

}  // namespace warpcheck
