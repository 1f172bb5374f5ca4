// `warpcheck check`: a subject's regression cases, and then generated ones.
#include <algorithm>
#include <functional>
#include <limits>

#include "findings/cause.hpp"
#include "findings/confirmation.hpp"
#include "runs/regressions.hpp"
#include "runs/stored_case.hpp"
#include "support/text.hpp"
#include "workers/shared_search.hpp"

namespace warpcheck {
namespace {

struct SubjectPlan {
  const LoadedSubject* subject;
  Domain domain;
  std::vector<StoredCase> regressions;
};

std::vector<SubjectPlan> make_plans(const std::vector<const LoadedSubject*>& subjects,
                                    const CheckOptions& options, Regressions& regressions) {
  std::vector<SubjectPlan> plans;
  plans.reserve(subjects.size());
  for (const LoadedSubject* subject : subjects) {
    SubjectPlan& plan =
        plans.emplace_back(SubjectPlan{subject, narrowed(*subject, options.settings)});
    for (const CaseDocument& document : regressions.by_subject[subject])
      plan.regressions.push_back(read_stored_case(document, *subject));
  }
  return plans;
}

void replay_regressions(SubjectRun& run, const SubjectPlan& plan) {
  for (const StoredCase& stored : plan.regressions) {
    run.observer.on_activity(run.subject.name, "replaying regressions");
    const Outcome outcome = replay_stored_case(run, stored, {});
    if (outcome.failed()) run.result.counts.add(outcome);
    ++run.result.regressions;
  }
}

// One fault usually fails many cases, so a search ends at its first finding. Two kinds of finding
// say nothing of most cases, though, and the search goes on past them: a wrong side output, and a
// fault that needs huge strides.
class Search {
 public:
  Search(SubjectRun& run, const SubjectPlan& plan, const CheckOptions& options)
      : run_(run),
        plan_(plan),
        counts_(run.result.counts),
        goal_(options.cases.value_or(options.seconds ? 0
                                                     : default_cases(run.supervisor.setup.target))),
        seconds_(options.seconds.value_or(1e18)),
        stops_at_finding_(options.stops_at_finding),
        jobs_(run.supervisor.setup.target == WARPCHECK_TARGET_HOST ? options.jobs : 1),
        request_{.options = {.properties = run.common.properties, .covers = run.common.covers},
                 .settings = options.settings,
                 .seed = options.seed,
                 .expected = run.accepted.entries()} {}

  void run() {
    while (runs_to_a_failure() && counts_.total() != goal_ && watch_.seconds() < seconds_) {
    }
  }

 private:
  // Whether there is reason to go on.
  bool runs_to_a_failure() {
    request_.first = counts_.total();
    request_.count =
        (goal_ > 0 ? goal_ : std::numeric_limits<std::int64_t>::max()) - request_.first;
    request_.seconds = seconds_ - watch_.seconds();
    const auto show_progress = [&](Counts so_far) {
      so_far.add(counts_);
      run_.observer.on_progress(run_.subject.name, so_far, goal_);
    };
    const SharedBatch found =
        search_together(run_.supervisor, run_.subject, request_, jobs_, show_progress);
    const Batch& batch = found.batch;
    run_.accepted.add(batch.expected);
    counts_.add(batch.counts);
    if (!batch.last.failed()) return batch.is_cut_short;

    const Generator generator(run_.subject,
                              narrowed(run_.subject, request_.settings, request_.without_large),
                              run_.supervisor.device(), request_.seed);
    Attempt attempt{.c = generator.at(batch.index)};
    attempt.options = run_.accepted.going_past(attempt.c, {run_.common.properties});
    const double seconds_until = watch_.seconds();
    if (batch.last.failure.timed_out())
      run_.observer.on_activity(run_.subject.name, "confirming a hang");
    Outcome outcome = confirmed(run_.supervisor, run_.subject, run_.accepted, attempt, batch).last;
    run_.apply_accepted(attempt, outcome);
    counts_.add(outcome);
    if (!outcome.failed() || is_known(outcome.failure)) return true;

    Investigation investigation = run_.investigation(plan_.domain);
    investigation.earlier_cases = [&](std::int64_t count) {
      std::vector<Case> cases;
      for (auto i = std::max<std::int64_t>(std::ssize(found.earlier) - count, 0);
           i < std::ssize(found.earlier); ++i)
        cases.push_back(generator.at(found.earlier[i]));
      return cases;
    };
    run_.investigate(
        investigation,
        {.c = attempt.c, .outcome = outcome, .origin = {batch.index + 1, seconds_until}});
    run_.supervisor.restart();
    return !stops_at_finding_ && goes_on_after_last_finding();
  }

  bool is_known(const Failure& failure) const {
    return std::ranges::any_of(in_side_outputs_, [&](const Failure& known) {
      return is_in_same_side_output(plan_.domain.signature(), known, failure);
    });
  }

  bool goes_on_after_last_finding() {
    std::vector<Finding>& findings = run_.result.findings;
    const Finding& finding = findings.back();
    if (is_known(finding.failure())) {
      // It has shrunk to an earlier finding, whose fault therefore reaches other outputs too.
      const auto shares_file = [&](const Finding& other) {
        return other.saved.file == finding.saved.file;
      };
      if (std::ranges::count_if(findings, shares_file) == 1)
        std::filesystem::remove(finding.saved.file);
      findings.pop_back();
      return false;
    }
    const std::vector<Layout> layouts = plan_.domain.layouts(finding.c);
    const bool needs_huge_strides =
        !request_.without_large &&
        std::any_of(layouts.begin(), layouts.end(), std::mem_fn(&Layout::is_stretched));
    const Signature& signature = plan_.domain.signature();
    const bool is_confined =
        is_in_side_output(signature, finding.failure()) &&
        (!finding.original || is_in_side_output(signature, finding.original->failure));
    if (is_confined) in_side_outputs_.push_back(finding.failure());
    request_.without_large = request_.without_large || needs_huge_strides;
    return needs_huge_strides || is_confined;
  }

  SubjectRun& run_;
  const SubjectPlan& plan_;
  Counts& counts_;
  const std::int64_t goal_;  // 0 where only time ends the search.
  const double seconds_;
  const bool stops_at_finding_;
  const int jobs_;
  GeneratedCases request_;
  const Stopwatch watch_;
  std::vector<Failure> in_side_outputs_;  // Of the findings so far.
};

}  // namespace

RunResult check(Supervisor& supervisor, const CommonOptions& common, const CheckOptions& options,
                const Observer& observer) {
  const std::vector<const LoadedSubject*> subjects = select_subjects(supervisor, options.subjects);
  require_settings(subjects, options.settings, !options.subjects.empty());
  Regressions regressions = read_regressions(supervisor, options.corpus);
  const std::vector<SubjectPlan> plans = make_plans(subjects, options, regressions);
  RunResult result = begin_run(supervisor, common, options.seed);
  observer.on_start();
  for (const std::string& remark : regressions.remarks) observer.on_news(remark);
  for (const SubjectPlan& plan : plans) {
    SubjectRun run(supervisor, *plan.subject, common, observer);
    if (const auto reason = plan.domain.why_empty())
      run.result.skipped = "--set leaves it no case: " + *reason;
    run.perform([&] {
      run.result.left_out = plan.domain.left_out();
      replay_regressions(run, plan);
      if (run.result.findings.empty()) Search(run, plan, options).run();
    });
    run.finish(result);
  }
  if (common.covers) add_coverage(result, supervisor);
  return result;
}

}  // namespace warpcheck
