#include "coverage/recorder.hpp"

#include "coverage/host/edges.hpp"

namespace warpcheck {

Recorder::Recorder(Target& target, std::set<std::string>& notes) {
  if (target.device().target == WARPCHECK_TARGET_CUDA) twins_.emplace(target, notes);
}

void Recorder::listen(const LoadedSubject& subject, bool begins) {
  if (twins_) return twins_->watch(begins);
  if (subject.trace == nullptr) return;
  if (!begins) return stop_recording_edges(*subject.trace);
  take_edges();  // Of a case that was never read.
  start_recording_edges(*subject.trace);
}

ptx::Reading Recorder::read(const LoadedSubject& subject, bool waits,
                            const std::function<void()>& launch_again) {
  if (!twins_) return {take_edges()};
  return twins_->load(subject.library, waits, unreported_) ? twins_->run(launch_again)
                                                           : ptx::Reading{};
}

std::optional<Reach> Recorder::news(const LoadedSubject& subject,
                                    const std::vector<std::uint64_t>& points) {
  Reach news = std::exchange(unreported_, {});
  std::unordered_set<std::uint64_t>& reported = reported_[subject.library];
  for (const std::uint64_t point : points) {
    if (reported.insert(point).second) news.points.insert(point);
  }
  if (news.points.empty() && news.modules.empty() && news.unseen.empty()) return std::nullopt;
  return news;
}

}  // namespace warpcheck
