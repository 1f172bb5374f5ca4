// Makes a kernel a subject:
//
//   WARPCHECK_SUBJECT(my_rmsnorm, "rmsnorm_forward") {
//     subject.domain.only("x", "f32").only("y", "f32").omit("rsigma");
//     subject.launch = [](const warpcheck::Call& call) {
//       kernel<<<call.dim("N"), 256, 0, call.stream()>>>(call.data<float>("x"), ...);
//     };
//   }
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/export.hpp"
#include "warpcheck/call.hpp"
#include "warpcheck/domain.hpp"

namespace warpcheck {

// A property that is not promised is not checked.
struct Promises {
  bool determinism = false;
  bool stream_order = false;
  bool graph_capture = false;
};

struct Subject {
  DomainRules domain;
  Contract contract{};
  Promises promises;
  // Why the subject cannot run on the target being compiled for (WARPCHECK_HOST is defined on one).
  std::string unavailable;

  // An exception, or an error left for cudaGetLastError, is a finding.
  std::function<void(const Call&)> launch;

  // The rest is optional. `accepts` and `adjust_contract` see no data and must not use CUDA.
  std::function<bool(const Call&)> accepts;
  std::function<void(const Call&, Contract&)> adjust_contract;
  std::function<std::size_t(const Call&)> workspace;
  std::function<void()> set_up;
};

#pragma GCC visibility push(hidden)
namespace detail {

// Gives a Subject the shape of the ABI. What runs only once is marked cold, which makes it quicker
// to compile.
class ExportedSubject {
 public:
  [[gnu::cold]] ExportedSubject(std::string_view name, std::string_view operation,
                                std::function<void(Subject&)> describe)
      : name_(name), operation_(operation), describe_(std::move(describe)) {}

  [[gnu::cold]] void describe_and_export() {
    try {
      describe_(subject_);
    } catch (const std::exception& error) {
      subject_.domain.mistake(error.what());
    }
    rules_ = subject_.domain.rules();
    const Promises& promises = subject_.promises;
    abi_ = {
        name_.c_str(),
        operation_.c_str(),
        subject_.unavailable.empty() ? nullptr : subject_.unavailable.c_str(),
        rules_.data(),
        static_cast<std::int32_t>(rules_.size()),
        static_cast<std::uint32_t>((promises.determinism ? WARPCHECK_PROMISE_DETERMINISM : 0) |
                                   (promises.stream_order ? WARPCHECK_PROMISE_STREAM_ORDER : 0) |
                                   (promises.graph_capture ? WARPCHECK_PROMISE_GRAPH_CAPTURE : 0)),
        this,
        subject_.set_up ? set_up : nullptr,
        subject_.accepts ? accepts : nullptr,
        contract,
        subject_.workspace ? workspace : nullptr,
        subject_.launch ? launch : nullptr};
    exports().subjects.push_back(&abi_);
  }
  ExportedSubject(const ExportedSubject&) = delete;
  ExportedSubject& operator=(const ExportedSubject&) = delete;

 private:
  static Subject& of(void* self) { return static_cast<ExportedSubject*>(self)->subject_; }

  static WarpcheckStatus set_up(void* self, const WarpcheckCall* call) {
    return using_cuda(*call, nullptr, of(self).set_up);
  }

  // A predicate that throws accepts, so that the launch shows the mistake.
  static bool accepts(void* self, const WarpcheckCall* call) {
    bool accepted = true;
    return guarded(*call, [&] { accepted = of(self).accepts(Call(*call)); }) !=
               WARPCHECK_DECLINED &&
           accepted;
  }

  static void contract(void* self, const WarpcheckCall* call, Contract* result) {
    *result = of(self).contract;
    if (of(self).adjust_contract) {
      guarded(*call, [&] { of(self).adjust_contract(Call(*call), *result); });
    }
  }

  static WarpcheckStatus workspace(void* self, const WarpcheckCall* call, std::uint64_t* bytes) {
    return using_cuda(*call, nullptr, [&] { *bytes = of(self).workspace(Call(*call)); });
  }

  static WarpcheckStatus launch(void* self, const WarpcheckCall* call) {
    return using_cuda(*call, call->stream, [&] {
      // Each plug-in has a CUDA runtime of its own, so only it can see its pending error.
      cudaGetLastError();
      const Promises& promises = of(self).promises;
      of(self).launch(Call(*call, promises.stream_order || promises.graph_capture));
      require(cudaGetLastError());
    });
  }

  template <typename Body>
  static WarpcheckStatus using_cuda(const WarpcheckCall& call, [[maybe_unused]] void* stream,
                                    const Body& body) {
#ifdef WARPCHECK_HOST
    host::attach(static_cast<WarpcheckHostStream*>(stream));
    WarpcheckStatus status = guarded(call, body);
    // Whatever the subject made of the exception, the case says nothing about its kernel.
    if (const char* reason = host::refusal()) status = guarded(call, [&] { decline(reason); });
    // The stream may be gone when a destructor calls the runtime.
    host::attach(nullptr);
    return status;
#else
    return guarded(call, body);
#endif
  }

  std::string name_;
  std::string operation_;
  std::function<void(Subject&)> describe_;
  Subject subject_;
  std::vector<WarpcheckRule> rules_;
  WarpcheckSubject abi_{};
};

}  // namespace detail

// What WARPCHECK_SUBJECT does, for subjects made in a loop. Call it from a static initialiser.
[[gnu::cold]] inline bool add_subject(std::string_view name, std::string_view operation,
                                      std::function<void(Subject&)> describe) {
  // It lasts as long as the process, as the plug-in does.
  auto* const subject = new detail::ExportedSubject(name, operation, std::move(describe));
  return detail::on_export([subject] { subject->describe_and_export(); });
}
#pragma GCC visibility pop

}  // namespace warpcheck

#define WARPCHECK_SUBJECT(name, operation)                                   \
  static void warpcheck_describe_##name(::warpcheck::Subject& subject);      \
  [[maybe_unused]] static const bool warpcheck_added_##name =                \
      ::warpcheck::add_subject(#name, operation, warpcheck_describe_##name); \
  static void warpcheck_describe_##name(::warpcheck::Subject& subject)
