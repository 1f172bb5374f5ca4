// The zoo's skeletons with no slip, which shows that a zoo entry fails for its slip alone.
#include "tests/controls/control.cuh"
#include "tests/skeleton/skeletons.hpp"

namespace warpcheck::controls {

static bool add_skeleton(const std::string& operation, void (*describe)(Subject&, Slip)) {
  return add_subject("control_" + operation + "_skeleton", operation, [describe](Subject& subject) {
    describe(subject, Slip::none);
    claim_everything(subject);
  });
}

[[maybe_unused]] static const bool skeletons_added[] = {
    add_skeleton("rmsnorm_forward", rmsnorm_forward),
    add_skeleton("rmsnorm_backward", rmsnorm_backward),
    add_skeleton("geglu_forward", geglu_forward),
    add_skeleton("geglu_backward", geglu_backward),
    add_skeleton("cast", cast),
    add_skeleton("difference_of_squares", difference_of_squares),
    add_skeleton("batchnorm_clamp", batchnorm_clamp),
    add_skeleton("gemm", gemm),
};

}  // namespace warpcheck::controls
