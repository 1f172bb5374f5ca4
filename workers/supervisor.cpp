#include "workers/supervisor.hpp"

#include <sys/wait.h>

#include <csignal>

#include "cases/case_json.hpp"
#include "support/clock.hpp"
#include "support/text.hpp"
#include "targets/cuda/gpu.hpp"
#include "targets/cuda/sanitizer.hpp"

namespace warpcheck {
namespace {

// For starting CUDA, and for the oracle of the largest case on a CPU.
constexpr double harness_limit_seconds = 1800;

std::string last_line_of(const std::string& printed) {
  const std::string trimmed = printed.substr(0, printed.find_last_not_of('\n') + 1);
  return trimmed.empty() ? "" : ": " + printable(trimmed.substr(trimmed.rfind('\n') + 1));
}

Request request_for(const LoadedSubject& subject, const Attempt& attempt) {
  GivenCases given{
      .options = attempt.options, .repeat = attempt.repeat, .seconds = attempt.seconds};
  for (const Case& earlier : attempt.after)
    given.cases.push_back(case_to_text(earlier, subject.domain));
  given.cases.push_back(case_to_text(attempt.c, subject.domain));
  return {GivenCases::service, subject.name, encode(given)};
}

// Of a worker that died while the subject ran.
Outcome outcome_of_death(const LastWords& last, int status) {
  if (last.kind == LastWords::quotation) return failed_with(last.property, Quotation{last.text});
  if (last.kind == LastWords::illegal_address)
    return failed_with(last.property, IllegalAddress{last.text, last.side, last.bytes});
  Outcome outcome = failed_with(Property::crash, ProcessEnded{status});
  // That is how Linux frees memory.
  outcome.ran_out_of_memory = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  return outcome;
}

}  // namespace

Supervisor::Supervisor(Setup given, double launch_seconds)
    : setup(std::move(given)),
      shared_catalog(new Catalog(catalog_for(setup))),
      timeout(launch_seconds) {}

Supervisor::Supervisor(Setup given, std::shared_ptr<const Catalog> loaded, double launch_seconds)
    : setup(std::move(given)), shared_catalog(std::move(loaded)), timeout(launch_seconds) {}

std::unique_ptr<Supervisor> Supervisor::helper() const {
  std::unique_ptr<Supervisor> other(new Supervisor(setup, shared_catalog, timeout));
  other->uninstrumented_ = uninstrumented_;
  return other;
}

void Supervisor::take_over_from(const Supervisor& helper) {
  notes_.insert(helper.notes_.begin(), helper.notes_.end());
  uninstrumented_.insert(helper.uninstrumented_.begin(), helper.uninstrumented_.end());
  for (const auto& [library, reach] : helper.reaches) reaches[library].add(reach);
}

const Reply& Supervisor::greeting() {
  if (!greeting_) start();
  return *greeting_;  // NOLINT(bugprone-unchecked-optional-access): start sets it or throws.
}

std::unique_ptr<WorkerProcess> Supervisor::spawn(const Command& launcher) const {
  auto worker = std::make_unique<WorkerProcess>(*setup.program, launcher);
  worker->send(encode(setup));
  return worker;
}

void Supervisor::start() {
  // CUDA takes 0.3 s to start, and a second worker means a finding, which will need many. So from
  // then on two more are always starting in the background.
  const bool keeps_spares = greeting_ && setup.target == WARPCHECK_TARGET_CUDA &&
                            takes_spare_workers(greeting_->environment);
  const std::size_t wanted = keeps_spares ? 3 : 1;
  while (spares_.size() < wanted) spares_.push_back(spawn());
  std::unique_ptr<WorkerProcess> oldest = std::move(spares_.front());
  spares_.pop_front();
  adopt(std::move(oldest));
}

void Supervisor::adopt(std::unique_ptr<WorkerProcess> worker) {
  worker_.reset();
  const Stopwatch watch;
  const auto line = worker->receive([&] { return watch.seconds() < harness_limit_seconds; });
  if (!line) {
    throw UsageError(text("the worker {} as it started{}", describe_end(worker->status()),
                          last_line_of(worker->take_printed())));
  }
  auto reply = decode<Reply>(*line);
  if (!reply.error.empty()) throw UsageError(reply.error);
  if (const auto refusal = why_refused(reply.environment)) throw UsageError(*refusal);
  greeting_ = std::move(reply);
  worker_ = std::move(worker);
}

double Supervisor::limit_for(double work, Patience patience) const {
  // Rates far below the slowest sensible kernel's: one GPU thread, or fibers that mostly wait.
  const bool on_gpu = setup.target == WARPCHECK_TARGET_CUDA;
  const double for_size = work / (on_gpu ? 1e7 : 5e4);
  const double usual = timeout > 0 ? timeout : 3 + for_size;
  if (patience == Patience::brief) return std::min(usual, 0.25 + for_size);
  return patience == Patience::confirming ? 3 * usual : usual;
}

// `seconds` have passed since the worker's last step, and `idle_seconds` since its last progress.
std::optional<Timeout> Supervisor::why_overdue(const Progress& progress, Patience patience,
                                               double seconds, double idle_seconds) const {
  const auto past = [&](double limit) -> std::optional<Timeout> {
    if (seconds <= limit) return std::nullopt;
    return Timeout{limit};
  };
  if (!progress.in_subject || progress.is_compiling) return past(harness_limit_seconds);
  if (progress.advances == 0) return past(limit_for(progress.work, patience));

  // The launch reports its progress, so the size of the case no longer matters.
  const double idle_limit = limit_for(0, patience);
  if (timeout > 0) {
    // Brief patience only shortens the wait for a launch that stands still.
    if (auto overdue = past(patience == Patience::brief ? timeout : idle_limit)) return overdue;
  }
  if (idle_seconds <= idle_limit) return std::nullopt;
  return Timeout{idle_limit, true};
}

Batch Supervisor::exchange(Request request, Patience patience, const Watcher& watcher) {
  if (is_interrupted()) throw Interrupted();
  if (!worker_) start();
  for (const std::string& note : notes_on(environment())) notes_.insert(note);
  Progress& progress = worker_->progress();
  progress.counts = {};
  progress.expected = {};
  progress.index = 0;
  worker_->take_printed();
  request.may_instrument = !uninstrumented_.contains(request.subject);
  worker_->send(encode(request));

  Stopwatch since_step;
  Stopwatch since_advance;
  Stopwatch since_look;
  std::uint64_t steps = progress.steps;
  std::uint64_t advances = progress.advances;
  std::optional<Timeout> overdue;
  const auto keeps_waiting = [&] {
    watcher.on_progress(progress);
    const double waited = std::exchange(since_look, {}).seconds();
    if (progress.is_compiling) compiling_seconds_ += waited;
    if (const std::uint64_t now = progress.steps; std::exchange(steps, now) != now)
      since_step = since_advance = {};
    if (const std::uint64_t now = progress.advances; std::exchange(advances, now) != now)
      since_advance = {};
    overdue = why_overdue(progress, patience, since_step.seconds(), since_advance.seconds());
    // After a step in the meantime, the limit and the times may belong to different steps.
    if (progress.steps != steps) overdue.reset();
    return !overdue && !is_interrupted();
  };
  std::optional<std::string> line;
  while ((line = worker_->receive(keeps_waiting)) &&
         (line->front() == event_mark || line->front() == reach_mark)) {
    if (line->front() == event_mark) {
      watcher.on_event(line->substr(1));
    } else {
      reaches[catalog.subject(request.subject).library].add(decode<Reach>(line->substr(1)));
    }
    watcher.on_progress(progress);
  }
  watcher.on_end(progress);
  if (!line && is_interrupted()) {
    worker_.reset();
    throw Interrupted();
  }

  Batch batch{.index = progress.index, .counts = progress.counts, .expected = progress.expected};
  const std::string printed = worker_->take_printed();
  std::string error;
  if (line) {
    auto reply = decode<Reply>(*line);
    error = reply.error;
    batch.last = std::move(reply.outcome);
    notes_.insert(reply.notes.begin(), reply.notes.end());
  } else if (progress.is_recording) {
    batch.is_cut_short = true;
    uninstrumented_.insert(request.subject);
    notes_.insert(text("its instrumented code {}, and was not run again{}",
                       overdue ? "hung" : "failed", last_line_of(printed)));
  } else if (!progress.in_subject) {
    error = text("the worker {} outside {}{}", overdue ? "hung" : describe_end(worker_->status()),
                 request.subject, last_line_of(printed));
  } else if (overdue) {
    batch.last = failed_with(Property::hang, *overdue);
  } else {
    batch.last = outcome_of_death(progress.last_words, worker_->status());
  }
  if (batch.last.failed()) batch.last.failure.printed = printed;
  batch.last.ends_worker = batch.last.ends_worker || !line;
  if (batch.last.ends_worker || !error.empty()) worker_.reset();
  if (!error.empty()) throw UsageError(error);
  return batch;
}

Batch Supervisor::run(const LoadedSubject& subject, const Attempt& attempt) {
  const Batch batch = exchange(request_for(subject, attempt), attempt.patience, {});
  return batch.is_cut_short ? run(subject, attempt) : batch;
}

Batch Supervisor::run(const LoadedSubject& subject, const GeneratedCases& cases,
                      const Watcher& watcher) {
  return run({GeneratedCases::service, subject.name, encode(cases)}, watcher);
}

Batch Supervisor::run(const Request& request, const Watcher& watcher) {
  return exchange(request, Patience::usual, watcher);
}

std::set<std::string> Supervisor::take_notes() {
  if (const double seconds = std::exchange(compiling_seconds_, 0); seconds >= 1)
    notes_.insert(text("it spent {:.0f} s compiling, which --timeout does not count", seconds));
  return std::exchange(notes_, {});
}

std::optional<std::string> Supervisor::why_unhealthy(const LoadedSubject& subject) {
  try {
    exchange({self_test_service, subject.name}, Patience::usual, {});
    return std::nullopt;
  } catch (const UsageError& error) {
    spares_.clear();
    return error.what();
  }
}

Outcome Supervisor::run_sanitized(const LoadedSubject& subject, const Attempt& attempt,
                                  const std::string& tool) {
  constexpr int reported = 86;
  if (tool == "memcheck" && !can_register_pools()) {
    notes_.insert(
        "this build's CUDA has no NVTX for memory, so memcheck may miss an access within 4 KiB of "
        "a tensor");
  }
  worker_.reset();  // An exclusive GPU must be free before the next one starts.
  adopt(spawn({"compute-sanitizer", "--tool", tool, "--print-limit", "2", "--show-backtrace",
               "device", "--error-exitcode", text("{}", reported)}));
  const std::unique_ptr<WorkerProcess> worker = std::move(worker_);
  const RunOptions options{.launch_only = true, .for_memcheck = tool == "memcheck"};
  worker->send(encode(request_for(subject, {attempt.c, attempt.after, options})));
  // A sanitizer can slow a kernel a hundredfold.
  const Stopwatch watch;
  const bool replied =
      worker
          ->receive([&] {
            return watch.seconds() < 30 * limit_for(worker->progress().work, Patience::usual);
          })
          .has_value();
  const int status = replied ? worker->finish() : worker->status();
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return {};
  const bool has_report = WIFEXITED(status) && WEXITSTATUS(status) == reported;
  const Property reported_property = tool == "racecheck" ? Property::race : Property::memory;
  Outcome outcome = has_report ? failed_with(reported_property, SanitizerReport{tool})
                               : failed_with(Property::crash, ProcessEnded{status, tool});
  outcome.failure.printed = worker->take_printed();
  return outcome;
}

}  // namespace warpcheck
