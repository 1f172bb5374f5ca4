// Softmax cross-entropy over the rows of a matrix, forward and backward. docs/reference/kernels.md
// has the guarantees that all launchers share.
//
//   score  = softcap * tanh(logits / softcap), or the logits if softcap is 0
//   lse    = log(sum of exp(score))
//   target = (1 - smoothing) at the label, + smoothing / classes everywhere
//
// There may be no tokens, but there is at least one class. A logit of -infinity is a mask. A token
// whose label is `ignored_label` has a loss and a gradient of 0. One with any other label that is
// not a class has NaN for both. A workspace is device memory, aligned for float and with any
// contents.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "kernels/types.hpp"

namespace warpcheck::kernels {

// The mean is over the tokens that are not ignored. Over none, it is 0.
enum class Reduction { none, sum, mean };

// What the two passes share.
struct CrossEntropy {
  std::int64_t tokens = 0;
  std::int64_t classes = 0;
  ConstMatrix logits;  // f32, f16 or bf16.
  IndexVector labels;
  std::int64_t ignored_label = -100;
  float smoothing = 0;  // In [0, 1].
  float softcap = 0;    // 0, or positive and normal.
  Reduction reduction = Reduction::none;
};

// loss = lse - sum of target * score.
struct CrossEntropyForward {
  CrossEntropy inputs;
  Vector loss;  // f32, f16 or bf16. It has one element if it is reduced.
  Vector lse;   // f32, and written for ignored tokens too. Optional.
};

// 0 without a reduction.
std::size_t cross_entropy_forward_workspace_bytes(std::int64_t tokens, Reduction reduction);

cudaError_t cross_entropy_forward(const CrossEntropyForward& arguments, void* workspace,
                                  std::size_t workspace_bytes, cudaStream_t stream);

// dlogits = (exp(score - lse) - target) * dloss * d score / d logits.
struct CrossEntropyBackward {
  CrossEntropy inputs;
  ConstVector lse;    // f32, from the forward pass.
  ConstVector dloss;  // As the forward pass's loss.
  Matrix dlogits;     // Of the logits' type. It may be the same view as they are.
};

// 0 except for the mean.
std::size_t cross_entropy_backward_workspace_bytes(Reduction reduction);

cudaError_t cross_entropy_backward(const CrossEntropyBackward& arguments, void* workspace,
                                   std::size_t workspace_bytes, cudaStream_t stream);

// Both passes in one, where the loss's gradient is known beforehand, as it is at the end of a
// model. The logits then come from memory once.
struct CrossEntropyFused {
  CrossEntropy inputs;
  ConstVector dloss;  // Optional: without it, 1.
  Vector loss;
  Matrix dlogits;
};

// 0 without a reduction.
std::size_t cross_entropy_fused_workspace_bytes(std::int64_t tokens, Reduction reduction);

cudaError_t cross_entropy_fused(const CrossEntropyFused& arguments, void* workspace,
                                std::size_t workspace_bytes, cudaStream_t stream);

}  // namespace warpcheck::kernels
