#include "workers/services.hpp"

#include "cases/case_json.hpp"
#include "support/clock.hpp"
#include "support/text.hpp"
#include "workers/worker_state.hpp"

namespace warpcheck {
namespace {

Outcome run_cases(Worker& worker, const LoadedSubject& subject, const GivenCases& given) {
  for (std::size_t i = 0; i + 1 < given.cases.size(); ++i) {
    Outcome earlier = worker.run(subject, case_from_text(given.cases[i], subject), {});
    if (earlier.ends_worker) return earlier;
  }
  const Case c = case_from_text(given.cases.back(), subject);
  const Stopwatch watch;
  // A known failure does not end the repeats, since an intermittent one may lie behind it.
  std::optional<Outcome> known;
  std::atomic<std::int64_t>& repeats = worker.progress.index;
  for (repeats = 0;; ++repeats) {
    Outcome outcome = worker.run(subject, c, given.options);
    if (outcome.failed() && (outcome.ends_worker || !outcome.is_passed_over())) return outcome;
    if (outcome.failed()) known = outcome;
    const bool is_late = given.seconds > 0 && watch.seconds() > given.seconds;
    if (repeats + 1 >= given.repeat || is_late) return known.value_or(outcome);
  }
}

Outcome run_cases(Worker& worker, const LoadedSubject& subject, const GeneratedCases& wanted) {
  const Generator generator(subject, narrowed(subject, wanted.settings, wanted.without_large),
                            worker.target->device(), wanted.seed);
  const Expectations expectations(wanted.expected, subject.domain);
  Progress& progress = worker.progress;
  const Stopwatch watch;
  std::optional<Case> next;
  for (std::int64_t i = 0; i < wanted.count && (i == 0 || watch.seconds() < wanted.seconds); ++i) {
    progress.index = wanted.first + i;
    const Case c = next ? *std::exchange(next, std::nullopt) : generator.at(wanted.first + i);
    const auto draw_next = [&] {
      if (i + 1 < wanted.count) next = generator.at(wanted.first + i + 1);
    };
    Outcome outcome = worker.run(subject, c, expectations.going_past(c, wanted.options), draw_next);
    if (outcome.ends_worker) return outcome;
    if (!expectations.count(c, outcome, progress.expected) && outcome.failed()) return outcome;
    progress.counts.add(outcome);
  }
  return {};
}

template <typename Cases>
Reply serve_cases(Worker& worker, const LoadedSubject& subject, const std::string& body) {
  return worker.reply_with(run_cases(worker, subject, decode<Cases>(body)));
}

Reply serve_self_test(Worker& worker, const LoadedSubject& subject, const std::string& /*body*/) {
  const Generator generator(subject, subject.domain, worker.target->device(), 0);
  if (worker.runner.fills_correctly(subject, generator.at(1))) return {};
  throw UsageError("a known-good kernel gave a wrong result");
}

}  // namespace

std::vector<Service> basic_services() {
  return {{GivenCases::service, serve_cases<GivenCases>},
          {GeneratedCases::service, serve_cases<GeneratedCases>},
          {self_test_service, serve_self_test}};
}

}  // namespace warpcheck
