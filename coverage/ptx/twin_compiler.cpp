#include "coverage/ptx/twin_compiler.hpp"

#include <cuda.h>

#include <array>
#include <utility>

#include "support/text.hpp"
#include "targets/cuda/driver.hpp"

namespace warpcheck::ptx {
namespace {

// The driver's linker compiles without touching the context's modules, so launches go on meanwhile.
void assemble(CompiledTwin& twin) {
  std::string source = std::exchange(twin.code.text, "");
  std::array<char, 512> log{};
  std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  CUlinkState linker = nullptr;
  CUresult status = WARPCHECK_DRIVER(cuLinkCreate)(2, options.data(), values.data(), &linker);
  if (status == CUDA_SUCCESS) {
    status = WARPCHECK_DRIVER(cuLinkAddData)(linker, CU_JIT_INPUT_PTX, source.data(),
                                             source.size() + 1, "twin", 0, nullptr, nullptr);
  }
  void* image = nullptr;
  std::size_t bytes = 0;
  if (status == CUDA_SUCCESS) status = WARPCHECK_DRIVER(cuLinkComplete)(linker, &image, &bytes);
  if (status == CUDA_SUCCESS) {
    twin.image.assign(static_cast<const char*>(image), bytes);
  } else {
    const std::string_view said = log.data();
    twin.code.obstacle = text("the driver gave error {} for its PTX. {}", static_cast<int>(status),
                              said.substr(0, said.find('\n')));
  }
  if (linker != nullptr) WARPCHECK_DRIVER(cuLinkDestroy)(linker);
}

CompiledTwin compile_from(const Module& module, const TwinOrder& order) {
  if (module.kernel(order.kernel) == nullptr)
    return {.code = {.obstacle = "its PTX has no kernel of that name"}};
  CompiledTwin twin{instrument(module, order.kernel, order.most_threads)};
  if (twin.code.obstacle.empty()) assemble(twin);
  return twin;
}

}  // namespace

std::future<CompiledTwin> TwinCompiler::start(TwinOrder order) {
  CUcontext context = nullptr;
  WARPCHECK_DRIVER(cuCtxGetCurrent)(&context);
  return std::async(std::launch::async, [this, context, own = std::move(order)] {
    const std::scoped_lock lock(mutex_);
    WARPCHECK_DRIVER(cuCtxSetCurrent)(context);
    // The other thread may be capturing a graph.
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    WARPCHECK_DRIVER(cuThreadExchangeStreamCaptureMode)(&mode);
    return compile(own);
  });
}

CompiledTwin TwinCompiler::compile(const TwinOrder& order) {
  if (!order.source.empty()) return compile_from(Module(order.source), order);
  const auto& kernels =
      libraries_.try_emplace(order.library, order.library, capability_).first->second.kernels();
  // Any other is from a library such as cuBLAS.
  if (kernels.contains(order.kernel)) return compile_from(*kernels.at(order.kernel), order);
  return {.library_has_ptx = !kernels.empty()};
}

}  // namespace warpcheck::ptx
