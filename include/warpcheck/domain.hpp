// What a subject accepts. By default: every dtype and attribute of the operation, on dense
// row-major tensors that are 16-byte aligned, not empty and under 2^31 elements, and none of the
// operation's variations.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/abi.h"

namespace warpcheck {

// Where a function takes a tensor's name last, leaving it out means every tensor.
class DomainRules {
 public:
  // Limits a dim, dtype variable or attribute, as --set does: "1..4096,8192", "bf16,f16", "1e-5".
  DomainRules& only(std::string_view name, std::string_view values) {
    return add("only", name, values);
  }
  // Opts in to a variation of the operation, such as "residual". So does `only` on one.
  DomainRules& allow(std::string_view variation) { return add("allow", variation, ""); }
  DomainRules& multiple_of(std::string_view dim, std::int64_t factor) {
    return add("multiple", dim, std::to_string(factor));
  }
  // Any condition on dims, dtype variables, attributes and options: "H % 8 == 0 and N <= H". Cases
  // are built to meet it. docs/reference/expressions.md has the language.
  DomainRules& require(std::string_view condition) { return add("require", "", condition); }
  // The dtype variable `follower` always equals `leader`.
  DomainRules& same_dtype(std::string_view follower, std::string_view leader) {
    return add("same", follower, leader);
  }
  // A choice of the subject's own, such as ("block", "128,256"). The first value is the simplest.
  DomainRules& option(std::string_view name, std::string_view values) {
    return add("option", name, values);
  }
  // The caller may pass one buffer as both. Cases try both ways, by an option such as "dx_is_dy".
  DomainRules& alias(std::string_view output, std::string_view input) {
    return add("alias", output, input);
  }
  // A side output that the subject does not write.
  DomainRules& omit(std::string_view output) { return add("omit", output, ""); }

  // Of the first element, and of every padded row. 1 means the element's own alignment.
  DomainRules& alignment(int bytes, std::string_view tensor = "") {
    return add("alignment", tensor, std::to_string(bytes));
  }
  // Rows are contiguous, and any distance apart.
  DomainRules& padded_rows(std::string_view tensor = "") { return add("layout", tensor, "padded"); }
  // Axes in any order, the fastest one contiguous, with any leading dimension.
  DomainRules& any_order(std::string_view tensor = "") { return add("layout", tensor, "ordered"); }
  // The last axis is contiguous, and the others are in any order and any distance apart, as after
  // PyTorch's transposes and slices of them.
  DomainRules& any_outer_strides(std::string_view tensor = "") {
    return add("layout", tensor, "outer");
  }
  // Any positive strides, and on inputs 0 as well.
  DomainRules& any_strides(std::string_view tensor = "") {
    return add("layout", tensor, "strided");
  }
  // Inputs are finite and no larger than this.
  DomainRules& magnitude(std::string_view largest, std::string_view tensor = "") {
    return add("magnitude", tensor, largest);
  }

  DomainRules& allow_empty() { return add("empty", "", ""); }
  // Tensors may hold or span 2^31 elements and more.
  DomainRules& allow_large() { return add("large", "", ""); }
  DomainRules& widest() { return alignment(1).any_strides().allow_empty().allow_large(); }

  // Free text that `warpcheck list --json` shows and nothing else reads.
  DomainRules& tag(std::string_view key, std::string_view text) { return add("tag", key, text); }

  // Says why the subject could not be described. It is then reported, and not run.
  DomainRules& mistake(std::string_view cause) { return add("mistake", "", cause); }

  // They point into this object.
  [[gnu::cold]] std::vector<WarpcheckRule> rules() const {
    std::vector<WarpcheckRule> all(count_);
    const char* next = words_.c_str();
    const auto take = [&] { return std::exchange(next, next + std::strlen(next) + 1); };
    for (WarpcheckRule& rule : all) rule = {take(), take(), take()};
    return all;
  }

 private:
  [[gnu::cold]] DomainRules& add(std::string_view kind, std::string_view name,
                                 std::string_view value) {
    for (const std::string_view word : {kind, name, value})
      words_.append(word.substr(0, word.find('\0'))).push_back('\0');
    ++count_;
    return *this;
  }

  // Each rule's kind, name and value, with a NUL after each. Every check of a source file compiles
  // this class, and a container of strings takes longer over that than most kernels do.
  std::string words_;
  std::size_t count_ = 0;
};

}  // namespace warpcheck
