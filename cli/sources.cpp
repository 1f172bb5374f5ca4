#include "cli/sources.hpp"

#include "core/text.hpp"

namespace warpcheck {

void take_sources(Arguments& arguments) {
  if (!arguments.setup.compiler_arguments.empty())
    throw UsageError("what follows -- is for a compiler, but no source file is named");
}

}  // namespace warpcheck
