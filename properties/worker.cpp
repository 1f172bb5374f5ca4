#include "properties/worker.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "core/case_json.hpp"
#include "properties/clock.hpp"
#include "properties/draw.hpp"
#include "properties/protocol.hpp"

namespace warpcheck {
namespace {

// For the handlers, which get no argument of their own.
Progress* progress = nullptr;
const StagedCase* running = nullptr;

[[noreturn]] void on_host_fault(WarpcheckHostFault kind, const char* message) {
  progress->fault = kind == WARPCHECK_FAULT_DEADLOCK ? Property::hang
                    : kind == WARPCHECK_FAULT_TRAP   ? Property::crash
                                                     : Property::memory;
  std::snprintf(progress->last_words, sizeof progress->last_words, "%s", message);
  _exit(1);
}

// Names the tensor nearest to the address. The handler is reset, so returning ends the process.
void on_bad_access(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (running == nullptr || running->stage.target.executor().on_gpu) return;
  const auto* address = static_cast<const std::byte*>(info->si_addr);
  std::ptrdiff_t nearest = std::ptrdiff_t{1} << 26;
  progress->fault = Property::memory;
  std::snprintf(progress->last_words, sizeof progress->last_words,
                "illegal address, far from every tensor");
  for (const Placed& tensor : running->placed()) {
    const std::byte* end = tensor.data + tensor.layout.span() * size_of(tensor.layout.dtype);
    const bool is_inside = address >= tensor.data && address < end;
    const std::ptrdiff_t distance = is_inside               ? 0
                                    : address < tensor.data ? tensor.data - address
                                                            : address - end;
    if (distance >= nearest) continue;
    nearest = distance;
    std::snprintf(progress->last_words, sizeof progress->last_words,
                  "illegal address, %td bytes %s %s", is_inside ? address - tensor.data : distance,
                  is_inside               ? "into, and between the elements of,"
                  : address < tensor.data ? "before the start of"
                                          : "past the end of",
                  tensor.layout.name().c_str());
  }
}

void prepare_process() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  progress = static_cast<Progress*>(
      mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED, worker_page, 0));
  if (progress == MAP_FAILED) {
    std::fprintf(stderr, "%s is set, but no supervisor started this process\n", worker_variable);
    _exit(2);
  }
  // A fiber's stack may be what overflowed.
  static char handler_stack[1 << 16];
  const stack_t stack{.ss_sp = handler_stack, .ss_size = sizeof handler_stack};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_sigaction = on_bad_access;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
  sigaction(SIGSEGV, &action, nullptr);
}

class Worker {
 public:
  explicit Worker(const Setup& setup)
      : target_(setup.target == WARPCHECK_TARGET_CUDA ? make_cuda_target()
                                                      : make_host_target(on_host_fault)),
        catalog_(setup.target, setup.plugins, setup.with_production),
        runner_(*target_, setup.memory != 0 ? setup.memory : target_->free_bytes() / 2) {
    runner_.on_subject = [](const StagedCase* staged) {
      running = staged;
      progress->in_subject = staged != nullptr;
      ++progress->steps;
    };
  }

  Reply greeting() const {
    return {.device = target_->device(), .environment = target_->environment()};
  }

  Reply serve(const Request& request) {
    const LoadedSubject& subject = catalog_.subject(request.subject);
    Reply reply{.outcome = request.cases.empty() ? run_generated(subject, request)
                                                 : run_given(subject, request)};
    reply.notes.assign(runner_.notes.begin(), runner_.notes.end());
    runner_.notes.clear();
    return reply;
  }

 private:
  Outcome run(const LoadedSubject& subject, const Case& c, const RunOptions& options) {
    // A multiply-add of a matrix product costs far less than an element that is loaded.
    const Signature& signature = subject.operation->signature;
    progress->work = std::max(largest_tensor(signature, c), work_of(signature, c) / 16);
    return runner_.run(subject, c, options);
  }

  Outcome run_given(const LoadedSubject& subject, const Request& request) {
    for (std::size_t i = 0; i + 1 < request.cases.size(); ++i) {
      Outcome earlier = run(subject, case_from_text(request.cases[i], subject), {});
      if (earlier.ends_worker) return earlier;
    }
    const Case c = case_from_text(request.cases.back(), subject);
    const Stopwatch watch;
    for (progress->index = 0;; ++progress->index) {
      Outcome outcome = run(subject, c, request.options);
      const bool is_late = request.seconds > 0 && watch.seconds() > request.seconds;
      if (outcome.failed() || progress->index + 1 >= request.repeat || is_late) return outcome;
    }
  }

  Outcome run_generated(const LoadedSubject& subject, const Request& request) {
    const Generator generator(subject, narrowed(subject, request.settings, request.without_large),
                              target_->device(), request.seed);
    const Stopwatch watch;
    for (std::int64_t i = 0; i < request.count && (i == 0 || watch.seconds() < request.seconds);
         ++i) {
      progress->index = request.first + i;
      Outcome outcome = run(subject, generator.at(request.first + i), request.options);
      if (outcome.failed()) return outcome;
      progress->counts.add(outcome);
    }
    return {};
  }

  std::unique_ptr<Target> target_;
  Catalog catalog_;
  Runner runner_;
};

}  // namespace

void serve_if_worker() {
  if (std::getenv(worker_variable) == nullptr) return;
  unsetenv(worker_variable);
  prepare_process();
  FILE* requests = fdopen(worker_socket, "r");
  std::optional<Worker> worker;
  char* line = nullptr;
  std::size_t capacity = 0;
  while (getline(&line, &capacity, requests) > 0) {
    Reply reply;
    try {
      reply = worker ? worker->serve(decode<Request>(line))
                     : worker.emplace(decode<Setup>(line)).greeting();
    } catch (const std::exception& error) {
      reply.error = error.what();
    }
    if (!send_line(worker_socket, encode(reply)) || reply.outcome.ends_worker) break;
  }
  // A subject's destructors may hang or crash, and nothing needs them.
  _exit(0);
}

}  // namespace warpcheck
