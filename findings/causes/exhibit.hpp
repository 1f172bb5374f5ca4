// One failing case with its values, against which a suspected mistake is tested.
#pragma once

#include <map>

#include "findings/investigation.hpp"
#include "properties/judge/judge.hpp"

namespace warpcheck {

// One for each element of the wrong output.
using Bounds = std::vector<WarpcheckBound>;

class Exhibit {
 public:
  // Nothing unless the case runs, and has an element of that output outside its bound. The contract
  // is the subject's own unless one is given.
  static std::optional<Exhibit> of(const Investigation& investigation, const Case& c,
                                   const std::string& output,
                                   const std::optional<Contract>& contract = std::nullopt);

  const Domain& domain() const { return with_->subject.domain; }
  std::vector<Layout> layouts() const { return domain().layouts(c); }
  Layout layout_of(const std::string& tensor) const;

  // What the oracle gives for another case of this shape, which need not be in the domain. Empty if
  // it has no such output, or cannot tell without a launch. Nothing is launched.
  const Bounds& bounds_of(const Case& other, const NameMap<double>& attributes = {}) const;

  bool is_wrong(std::size_t element) const {
    return !rounding.allowed(bounds[element]).admits(got[element]);
  }

  // How many wrong elements these bounds account for. Nothing if some element contradicts them. An
  // infinite error says nothing of its element.
  std::optional<int> explained_by(const Bounds& predicted) const;

  Case c;
  std::string output;
  NameMap<std::vector<double>> inputs;
  std::vector<double> got;
  Bounds bounds;
  FinalRounding rounding{};

 private:
  const Bounds& unlaunched_bounds_of(const Case& other, const NameMap<double>& attributes) const;

  const Investigation* with_ = nullptr;
  mutable std::map<std::pair<std::string, NameMap<double>>, Bounds> other_bounds_;
};

// The numbers that a snapshot's elements stand for.
std::vector<double> numbers_of(const std::vector<std::uint64_t>& elements, Dtype dtype);

}  // namespace warpcheck
