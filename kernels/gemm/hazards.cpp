#include "kernels/gemm/hazards.hpp"

namespace warpcheck::kernels::gemm_detail {
namespace {

// Kinds of epilogue. GELU's kernels treat a bias and the old d alike, with or without them.
enum Epilogues : unsigned { bias = 1, old_d = 2, both = 4, gelu = 8 };

// The epilogues that an algorithm applies to the fp32 sum. For the others it stores the sum in d's
// type and finishes in a second kernel, or has the memory system add it to d.
struct Record {
  int id;
  unsigned whole;  // With k in one piece.
  unsigned split;
};

constexpr Record records[] = {
    {11, bias | old_d | both, 0},
    {12, bias | old_d | both | gelu, 0},
    {13, bias | old_d | both, old_d},
    {14, 0, bias | old_d | both},
    {16, bias | old_d | both, 0},
    {21, bias | old_d | gelu, old_d},
    {23, bias | old_d, old_d},
    {24, bias | old_d, old_d},
    {42, bias | both, 0},
    {56, bias | old_d | both, 0},
    {66, bias | gelu, bias | old_d | both | gelu},
};

unsigned epilogue_of(const GemmProblem& problem) {
  if (problem.gelu) return gelu;
  if (problem.bias_axis == BiasAxis::none) return old_d;
  return problem.accumulate ? both : bias;
}

}  // namespace

bool rounds_once(const GemmProblem& problem, int algorithm_id, int splits) {
  for (const Record& record : records) {
    if (record.id != algorithm_id) continue;
    return ((splits > 1 ? record.split : record.whole) & epilogue_of(problem)) != 0;
  }
  return false;
}

}  // namespace warpcheck::kernels::gemm_detail
