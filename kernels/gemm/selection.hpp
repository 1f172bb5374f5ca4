// Chooses among cuBLASLt's algorithms one that avoids every hazard in hazards.hpp.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "kernels/gemm/lt_matmul.hpp"

namespace warpcheck::kernels::gemm_detail {

// Remembers its latest choices. It belongs to one device, and may be used from several threads.
class AlgorithmSelector {
 public:
  // The best trusted algorithm for an expressible problem. The same key always gets the same one.
  std::optional<LtAlgorithm> select(const GemmProblem& problem);

  const LtLibrary& library() const { return library_; }

 private:
  std::optional<LtAlgorithm> search(const GemmProblem& problem) const;

  // About 1.5 MiB.
  static constexpr std::size_t capacity = 4096;
  using Choices = std::map<LtKey, std::optional<LtAlgorithm>>;

  LtLibrary library_;
  std::mutex mutex_;
  Choices choices_;
  std::deque<Choices::iterator> oldest_first_;
};

}  // namespace warpcheck::kernels::gemm_detail
