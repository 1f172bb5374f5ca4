// Instruments kernels and has the driver compile them, one at a time and away from the thread that
// runs cases. A twin takes as long to compile as a thousand cases take to run.
#pragma once

#include <future>
#include <map>
#include <mutex>
#include <string>

#include "coverage/ptx/embedded.hpp"
#include "coverage/ptx/instrument.hpp"

namespace warpcheck::ptx {

struct TwinOrder {
  std::string kernel;
  int most_threads;
  std::string source;   // The kernel's PTX, if it is known.
  std::string library;  // Otherwise the file in which to look for it.
};

struct CompiledTwin {
  Instrumented code;  // Its obstacle also says why compiling failed.
  std::string image;  // Empty if there is an obstacle, or if the library lacks the kernel.
  bool library_has_ptx = true;
};

class TwinCompiler {
 public:
  explicit TwinCompiler(int capability) : capability_(capability) {}

  // For the calling thread's context. The compiler must outlive the result.
  std::future<CompiledTwin> start(TwinOrder order);

 private:
  CompiledTwin compile(const TwinOrder& order);

  const int capability_;
  std::mutex mutex_;
  std::map<std::string, Embedded> libraries_;
};

}  // namespace warpcheck::ptx
