#include "kernels/cross_entropy.hpp"

#include "kernels/subjects/production.hpp"
#include "kernels/subjects/views.hpp"

namespace warpcheck::subjects {

static kernels::Reduction reduction_of(const Call& call) {
  const std::string_view name = call.word("reduction", "none");
  if (name == "none") return kernels::Reduction::none;
  return name == "sum" ? kernels::Reduction::sum : kernels::Reduction::mean;
}

static kernels::CrossEntropy cross_entropy_of(const Call& call) {
  return {.tokens = call.dim("N"),
          .classes = call.dim("V"),
          .logits = matrix_of(call, "logits"),
          .labels = {call.data("labels"), index_type_of(call, "labels"), call.stride("labels", 0)},
          .smoothing = static_cast<float>(call.number("smoothing", 0)),
          .softcap = static_cast<float>(call.number("softcap", 0)),
          .reduction = reduction_of(call)};
}

// The loss or its gradient, which a reduction makes a scalar.
static kernels::Vector losses_of(const Call& call, std::string_view name) {
  if (reduction_of(call) == kernels::Reduction::none) return vector_of(call, name);
  return {call.data(name), type_of(call, name)};
}

static void claim_cross_entropy(Subject& subject) {
  claim_everything(subject, {"loss", "indices", "ignores", "reduction", "smoothing", "softcap"});
}

WARPCHECK_SUBJECT(cross_entropy_forward, "cross_entropy_forward") {
  claim_cross_entropy(subject);
  subject.workspace = [](const Call& call) {
    return kernels::cross_entropy_forward_workspace_bytes(call.dim("N"), reduction_of(call));
  };
  subject.launch = [](const Call& call) {
    require(kernels::cross_entropy_forward({.inputs = cross_entropy_of(call),
                                            .loss = losses_of(call, "loss"),
                                            .lse = vector_of(call, "lse")},
                                           call.workspace(), call.workspace_bytes(),
                                           call.stream()));
  };
}

WARPCHECK_SUBJECT(cross_entropy_backward, "cross_entropy_backward") {
  claim_cross_entropy(subject);
  subject.domain.alias("dlogits", "logits");
  subject.workspace = [](const Call& call) {
    return kernels::cross_entropy_backward_workspace_bytes(reduction_of(call));
  };
  subject.launch = [](const Call& call) {
    require(kernels::cross_entropy_backward({.inputs = cross_entropy_of(call),
                                             .lse = vector_of(call, "lse"),
                                             .dloss = losses_of(call, "dloss"),
                                             .dlogits = matrix_of(call, "dlogits")},
                                            call.workspace(), call.workspace_bytes(),
                                            call.stream()));
  };
}

// No operation has both of the fused kernel's outputs. So it is two subjects, each of which leaves
// one output at the end of its workspace.
static std::size_t fused_workspace_bytes(const Call& call) {
  return kernels::cross_entropy_fused_workspace_bytes(call.dim("N"), reduction_of(call));
}

static void* past_fused_workspace(const Call& call) {
  return call.workspace<char>() + fused_workspace_bytes(call);
}

WARPCHECK_SUBJECT(cross_entropy_fused_gradient, "cross_entropy_backward") {
  claim_cross_entropy(subject);
  subject.domain.alias("dlogits", "logits");
  subject.workspace = [](const Call& call) {
    return fused_workspace_bytes(call) + (call.dim("N") + 1) * sizeof(float);
  };
  subject.launch = [](const Call& call) {
    require(kernels::cross_entropy_fused({.inputs = cross_entropy_of(call),
                                          .dloss = losses_of(call, "dloss"),
                                          .loss = {past_fused_workspace(call)},
                                          .dlogits = matrix_of(call, "dlogits")},
                                         call.workspace(), call.workspace_bytes(), call.stream()));
  };
}

WARPCHECK_SUBJECT(cross_entropy_fused_loss, "cross_entropy_forward") {
  claim_cross_entropy(subject);
  subject.domain.omit("lse");
  subject.workspace = [](const Call& call) {
    return fused_workspace_bytes(call) + call.dim("N") * call.dim("V") * sizeof(float);
  };
  subject.launch = [](const Call& call) {
    const kernels::Matrix dlogits{past_fused_workspace(call), type_of(call, "logits"),
                                  call.dim("V")};
    require(kernels::cross_entropy_fused(
        {.inputs = cross_entropy_of(call), .loss = losses_of(call, "loss"), .dlogits = dlogits},
        call.workspace(), call.workspace_bytes(), call.stream()));
  };
}

}  // namespace warpcheck::subjects
