// Brings a case's records to the CPU by a kernel, which is sooner done than a cudaMemcpy.
#pragma once

#include <cstdint>

#include "core/parallel.hpp"

namespace warpcheck {

// `pinned` is host memory that the GPU can write.
void copy_words(const Executor& executor, Counter* pinned, const Counter* from, std::int64_t count);

}  // namespace warpcheck
