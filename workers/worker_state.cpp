#include "workers/worker_state.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "cases/search/draw.hpp"
#include "support/clock.hpp"
#include "support/text.hpp"

namespace warpcheck {
namespace {

// Each plug-in has a CUDA runtime of its own, and all of them take the first GPU that they see.
void hide_all_but(int device) {
  std::string name = text("{}", device);
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    std::istringstream names(visible);
    for (int i = 0; i <= device; ++i) {
      if (std::getline(names, name, ',')) continue;
      throw UsageError(
          text("there is no GPU {} within CUDA_VISIBLE_DEVICES={}", device, printable(visible)));
    }
  }
  setenv("CUDA_VISIBLE_DEVICES", name.c_str(), 1);
}

std::unique_ptr<Target> make_target(const Setup& setup, HostFaultHandler on_host_fault) {
  for (const auto& [name, value] : setup.variables) setenv(name.c_str(), value.c_str(), 1);
  if (setup.target == WARPCHECK_TARGET_HOST) return make_host_target(on_host_fault);
  hide_all_but(setup.device);
  return make_cuda_target();
}

}  // namespace

Worker::Worker(const Setup& setup, const Installation& installation, Progress& page,
               HostFaultHandler on_host_fault)
    : progress(page),
      target(make_target(setup, on_host_fault)),
      catalog(setup.target, setup.plugins, setup.with_production, installation),
      runner(*target, setup.memory != 0 ? setup.memory : target->free_bytes() / 2) {
  if (setup.turns >= 0)
    target->on_wait = std::bind_front(&Turns::set_busy, &turns_.emplace(setup.turns));
}

Reply Worker::greeting() const {
  return {.device = target->device(), .environment = target->environment()};
}

Reply Worker::reply_with(Outcome outcome) {
  Reply reply{.outcome = std::move(outcome), .notes = {runner.notes.begin(), runner.notes.end()}};
  runner.notes.clear();
  return reply;
}

Outcome Worker::run(const LoadedSubject& subject, const Case& c, const RunOptions& options,
                    const std::function<void()>& meanwhile) {
  // A multiply-add of a matrix product costs far less than an element that is loaded.
  const Signature& signature = subject.operation->signature;
  progress.work = std::max(largest_tensor(signature, c), cost_of_oracle(signature, c) / 16);
  if (turns_) turns_->take();
  reading = {};
  const bool records = may_instrument && (options.covers || options.guides);
  if (records && !recorder_) recorder_.emplace(*target, runner.notes);
  // The recorder passes the trace on, so it is the last to start and the first to stop.
  runner.on_first_launch = [&](bool begins) {
    if (begins) on_first_launch(true);
    if (records) recorder_->listen(subject, begins);
    if (!begins) on_first_launch(false);
  };
  runner.on_no_failure = [&](const Outcome& outcome, const std::function<bool()>& launch_again) {
    if (records) record(subject, outcome, options, launch_again);
  };
  runner.meanwhile = meanwhile;
  return runner.run(subject, c, options);
}

// A twin that fails may leave anything behind, and no later case must meet that. So the worker ends
// at once, and the supervisor knows from `is_recording` that the subject is not to blame.
void Worker::record(const LoadedSubject& subject, const Outcome& outcome, const RunOptions& options,
                    const std::function<bool()>& launch_again) try {
  Recorder& recorder =
      *recorder_;  // NOLINT(bugprone-unchecked-optional-access): `run` has made it.
  const Stopwatch watch;
  progress.is_recording = true;
  reading = recorder.read(subject, options.covers || options.waits_for_twins, [&] {
    if (!launch_again()) throw UsageError("its launch was refused");
  });
  progress.is_recording = false;
  recording_seconds += watch.seconds();
  if (!options.covers || outcome.verdict != Verdict::passed) return;
  if (const std::optional<Reach> news = recorder.news(subject, reading.points))
    send_line(worker_socket, reach_mark + encode(*news));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  _exit(1);
}

void Worker::send_event(const std::string& news) {
  send_line(worker_socket, event_mark + news + '\n');
}

void Worker::reply_and_exit(const Reply& reply) {
  send_line(worker_socket, encode(reply));
  _exit(0);
}

}  // namespace warpcheck
