// The cases are cut into stretches, which the workers take in order. Stretches are added up in that
// order too, as far as the first that ends in a failure. Any after it are dropped.
#include "workers/shared_search.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <map>
#include <mutex>
#include <thread>

#include "support/clock.hpp"

namespace warpcheck {
namespace {

constexpr std::int64_t remembered_cases = 64;
// Most faults show within this time, and then no other worker needs to start.
constexpr double seconds_alone = 0.05;

class SharedSearch {
 public:
  SharedSearch(const LoadedSubject& subject, const GeneratedCases& cases, int jobs)
      : subject_(subject),
        cases_(cases),
        jobs_(jobs),
        next_(cases.first),
        added_up_to_(cases.first) {}

  SharedBatch run(Supervisor& supervisor, const std::function<void(const Counts&)>& on_progress) {
    const auto show_progress = [&](const Progress& progress) {
      Counts so_far = progress.counts;
      so_far.add(locked([&] { return result_.batch.counts; }));
      on_progress(so_far);
    };
    std::vector<std::unique_ptr<Supervisor>> helpers;
    {
      std::vector<std::jthread> threads;
      work(supervisor, {show_progress}, [&] {
        while (watch_.seconds() > seconds_alone && std::ssize(helpers) + 1 < jobs_)
          threads.emplace_back([this, &helper = *helpers.emplace_back(supervisor.helper())] {
            work(helper, {}, [] {});
            helper.restart();  // Its worker cannot outlive this thread.
          });
      });
    }
    for (const auto& helper : helpers) supervisor.take_over_from(*helper);
    if (error_) std::rethrow_exception(error_);
    return result_;
  }

 private:
  struct Stretch {
    std::int64_t count;
    SharedBatch found{};
    std::exception_ptr error;

    bool ends_search() const {
      return error || found.batch.last.failed() || found.batch.is_cut_short;
    }
  };

  template <typename Body>
  auto locked(const Body& body) -> decltype(body()) {
    const std::scoped_lock lock(mutex_);
    return body();
  }

  // Short towards the end, so that the workers finish together. Neither a pair of cases, nor a run
  // for which the subject compiles once, is cut.
  std::int64_t stretch_length(std::int64_t left) const {
    if (jobs_ == 1) return left;
    const std::int64_t grain = subject_.domain.compiled.empty() ? 2 : cases_per_specialisation;
    const std::int64_t wanted = std::clamp<std::int64_t>(left / jobs_ / 8, 4, 32);
    return std::min(left, (next_ + wanted + grain - 1) / grain * grain - next_);
  }

  std::optional<GeneratedCases> take_stretch() {
    const std::scoped_lock lock(mutex_);
    const std::int64_t left = cases_.count - (next_ - cases_.first);
    const double seconds = cases_.seconds - watch_.seconds();
    if (left == 0 || next_ > end_ || (seconds <= 0 && next_ != cases_.first)) return std::nullopt;
    GeneratedCases stretch = cases_;
    stretch.first = next_;
    stretch.count = stretch_length(left);
    stretch.seconds = seconds;
    next_ += stretch.count;
    return stretch;
  }

  void work(Supervisor& supervisor, const Watcher& watcher, const std::function<void()>& between) {
    std::vector<std::int64_t> earlier;
    while (const std::optional<GeneratedCases> taken = take_stretch()) {
      if (!earlier.empty()) between();
      Stretch stretch{taken->count};
      const auto usual = std::exchange(supervisor.is_interrupted,
                                       [this, first = taken->first] { return first > end_; });
      try {
        stretch.found.batch = supervisor.run(subject_, *taken, watcher);
      } catch (...) {
        stretch.error = std::current_exception();
      }
      supervisor.is_interrupted = usual;
      const std::int64_t end = stretch.found.batch.index + (stretch.ends_search() ? 0 : 1);
      for (auto i = std::max(taken->first, end - remembered_cases); i < end; ++i)
        earlier.push_back(i);
      if (std::ssize(earlier) > remembered_cases)
        earlier.erase(earlier.begin(), earlier.end() - remembered_cases);
      stretch.found.earlier = earlier;
      finish(taken->first, std::move(stretch));
    }
  }

  void finish(std::int64_t first, Stretch stretch) {
    const std::scoped_lock lock(mutex_);
    if (first > end_) return;
    if (stretch.ends_search()) end_ = first;
    waiting_.emplace(first, std::move(stretch));
    while (added_up_to_ <= end_ && waiting_.contains(added_up_to_))
      add(waiting_.extract(added_up_to_).mapped());
  }

  void add(const Stretch& stretch) {
    const Batch before = result_.batch;
    result_ = stretch.found;
    error_ = stretch.error;
    result_.batch.counts.add(before.counts);
    for (std::size_t i = 0; i < cases_.expected.size(); ++i) {
      result_.batch.expected.met[i] += before.expected.met[i];
      result_.batch.expected.failed[i] += before.expected.failed[i];
    }
    added_up_to_ += stretch.count;
  }

  const LoadedSubject& subject_;
  const GeneratedCases& cases_;
  const int jobs_;
  const Stopwatch watch_;

  std::mutex mutex_;
  std::int64_t next_, added_up_to_;
  // Where the first stretch begins that is known to end the search.
  std::atomic<std::int64_t> end_ = std::numeric_limits<std::int64_t>::max();
  std::map<std::int64_t, Stretch> waiting_;  // For an earlier one to finish.
  SharedBatch result_{};
  std::exception_ptr error_;
};

}  // namespace

SharedBatch search_together(Supervisor& supervisor, const LoadedSubject& subject,
                            const GeneratedCases& cases, int jobs,
                            const std::function<void(const Counts&)>& on_progress) {
  return SharedSearch(subject, cases, jobs).run(supervisor, on_progress);
}

}  // namespace warpcheck
