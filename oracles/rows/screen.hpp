// A quick test that spares the judge most of its work. Most elements of a correct output are the
// expected value, correctly rounded, or an exact zero. The screen recognises those while their
// bounds are still in registers, so that only the others' bounds are stored and judged in full.
#pragma once

#include "core/abi.h"
#include "oracles/rules/arithmetic.hpp"

namespace warpcheck {

class Screen {
 public:
  // Nothing passes it.
  Screen() = default;
  Screen(const Contract& contract, Dtype output)
      : least_(std::max(flushed_below(contract), format_of(output).smallest())),
        precision_(format_of(output).precision << 20) {}

  // If true, `got` is the bound's value correctly rounded, and the bound does not allow zero. False
  // decides nothing: a tie, for one, is left to the judge.
  WARPCHECK_PORTABLE bool passes(double got, const WarpcheckBound& bound) const {
    // Half a ULP of the output is 2^(e - precision), where e is the value's exponent. It is built
    // by subtracting from the exponent field of the double's high word.
    const auto high =
        static_cast<std::uint32_t>(reinterpret_bits<std::uint64_t>(bound.value) >> 32);
    const std::uint64_t half_step = (high & 0x7FF00000) - precision_;
    const bool is_nearest = fabs(got - bound.value) < reinterpret_bits<double>(half_step << 32);
    const bool excludes_zero = fabs(bound.value) - fabs(bound.error) >= least_;
    return is_nearest && excludes_zero;
  }

  WARPCHECK_PORTABLE bool passes_as_zero(double got, const WarpcheckBound& bound) const {
    return precision_ != 0 && fabs(got) + fabs(bound.value) + fabs(bound.error) == 0;
  }

 private:
  double least_ = not_a_number;
  std::uint32_t precision_ = 0;  // At the exponent's place in a double's high word.
};

}  // namespace warpcheck
