// Picks out the usual element while its bound is still in registers, so that the judge need not.
#pragma once

#include "core/abi.h"
#include "oracles/arithmetic.hpp"

namespace warpcheck {

class Screen {
 public:
  Screen(const Contract& contract, Dtype output)
      : least_(std::max(flushed_below(contract), format_of(output).smallest())),
        precision_(format_of(output).precision) {}

  // If true, `got` is the expected value and the bound does not allow zero. A tie fails.
  WARPCHECK_PORTABLE bool passes(double got, const WarpcheckBound& bound) const {
    const double half_step = power_of_two(exponent_of(bound.value) - precision_);
    return fabs(bound.value) - fabs(bound.error) >= least_ && fabs(got - bound.value) < half_step;
  }

 private:
  double least_;
  int precision_;
};

}  // namespace warpcheck
