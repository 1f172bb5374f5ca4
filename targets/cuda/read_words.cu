#include "targets/cuda/read_words.hpp"

namespace warpcheck {
namespace {

struct CopyWord {
  Counter* to;
  const Counter* from;

  WARPCHECK_PORTABLE void operator()(std::int64_t index) const { to[index] = from[index]; }
};

}  // namespace

void copy_words(const Executor& executor, Counter* pinned, const Counter* from,
                std::int64_t count) {
  executor.for_each(count, CopyWord{pinned, from});
}

}  // namespace warpcheck
