// What a worker holds, for its services to use.
#pragma once

#include <memory>
#include <optional>

#include "coverage/recorder.hpp"
#include "workers/protocol.hpp"
#include "workers/turns.hpp"

namespace warpcheck {

class Worker {
 public:
  Worker(const Setup& setup, const Installation& installation, Progress& page,
         HostFaultHandler on_host_fault);

  Reply greeting() const;

  // `meanwhile` is as the runner's.
  Outcome run(
      const LoadedSubject& subject, const Case& c, const RunOptions& options,
      const std::function<void()>& meanwhile = [] {});
  // With the subject's remarks since the last one.
  Reply reply_with(Outcome outcome);
  // For the supervisor's Watcher, while a service runs. It must hold no line break.
  static void send_event(const std::string& news);
  // For a service that cannot return.
  [[noreturn]] static void reply_and_exit(const Reply& reply);

  Progress& progress;
  const std::unique_ptr<Target> target;
  const Catalog catalog;
  Runner runner;

  // As the runner's, which the worker keeps for itself.
  std::function<void(bool)> on_first_launch = [](bool) {};
  bool may_instrument = true;
  ptx::Reading reading;          // Of the last case, if its options asked for one.
  double recording_seconds = 0;  // That all readings have taken.

 private:
  void record(const LoadedSubject& subject, const Outcome& outcome, const RunOptions& options,
              const std::function<bool()>& launch_again);

  std::optional<Recorder> recorder_;
  std::optional<Turns> turns_;
};

}  // namespace warpcheck
