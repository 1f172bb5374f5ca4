// The process in which subjects run.
#pragma once

namespace warpcheck {

// A supervisor starts its own program again as a worker, so any program that uses one calls this
// first in main. In a worker it serves until the supervisor is done, and never returns.
void serve_if_worker();

}  // namespace warpcheck
