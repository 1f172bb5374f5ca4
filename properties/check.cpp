#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

#include "core/case_json.hpp"
#include "core/text.hpp"
#include "properties/subject_run.hpp"

namespace warpcheck {
namespace {

// A few seconds' worth on either target.
std::int64_t default_cases(WarpcheckTarget target) {
  return target == WARPCHECK_TARGET_CUDA ? 4000 : 1000;
}

struct Plan {
  const LoadedSubject* subject;
  Domain domain;
  std::vector<StoredCase> regressions;
};

// The folder also holds cases of subjects and operations that are not loaded.
std::vector<StoredCase> regressions_of(const LoadedSubject& subject, const Catalog& catalog,
                                       const std::vector<CaseDocument>& documents) {
  std::vector<StoredCase> cases;
  for (const CaseDocument& document : documents) {
    const Json& json = *document.json;
    const char* key = json.contains("subject") ? "subject" : "op";
    if (json.contains(key) && json[key].is_string() && json[key] != subject.name) continue;
    within(document.place, [&] { return subject_named_by(json, catalog); });
    cases.push_back(read_stored_case(document, subject));
  }
  return cases;
}

std::vector<Plan> make_plans(const Supervisor& supervisor, const CheckOptions& options) {
  std::error_code ignored;
  const bool has_regressions = std::filesystem::exists(options.regressions, ignored);
  const auto documents =
      has_regressions ? read_case_documents(options.regressions) : std::vector<CaseDocument>();
  std::vector<Plan> plans;
  std::vector<std::string> names;
  for (const LoadedSubject* subject : select_subjects(supervisor, options.subjects)) {
    plans.push_back({subject, narrowed(*subject, options.settings),
                     regressions_of(*subject, supervisor.catalog, documents)});
    const auto reason = plans.back().domain.why_empty();
    if (reason && !options.subjects.empty()) {
      throw UsageError(text("--set leaves {} no case: {}", subject->name, *reason));
    }
    for (const std::string& name : subject->domain.narrowable_names()) names.push_back(name);
  }
  for (const Setting& setting : options.settings) {
    within("--set",
           [&] { return require_index(names, setting.name, "dim, dtype variable or attribute"); });
  }
  if (std::all_of(plans.begin(), plans.end(),
                  [](const Plan& plan) { return plan.domain.why_empty(); })) {
    throw UsageError("--set leaves no subject any case");
  }
  return plans;
}

void replay_regressions(SubjectRun& run, const Plan& plan) {
  for (const StoredCase& stored : plan.regressions) {
    run.observer.on_activity(run.subject.name, "replaying regressions");
    const Outcome outcome = run.replay(stored, {});
    if (outcome.failed()) run.result.counts.add(outcome);
    ++run.result.regressions;
  }
}

// A wrong output that only some cases have, such as amax, says nothing of the other cases.
bool is_confined(const Finding& finding, const Signature& signature) {
  const auto is_always_there = [&](const TensorSpec& spec) {
    return spec.name == finding.outcome.tensor && spec.when.allowed.empty();
  };
  return !finding.outcome.pattern.empty() &&
         std::none_of(signature.tensors.begin(), signature.tensors.end(), is_always_there);
}

// One fault usually fails many cases, so this stops at the first finding that is not confined.
void run_generated(SubjectRun& run, const Plan& plan, const CheckOptions& options) {
  Supervisor& supervisor = run.supervisor;
  Counts& counts = run.result.counts;
  const std::int64_t goal =
      options.cases.value_or(options.seconds ? 0 : default_cases(supervisor.setup.target));
  const Generator generator(run.subject, plan.domain, supervisor.device(), options.seed);
  Request request{.subject = run.subject.name,
                  .options = {run.common.properties},
                  .settings = options.settings,
                  .seed = options.seed};
  const Stopwatch watch;
  do {
    request.first = counts.total();
    request.count = goal > 0 ? goal - request.first : std::numeric_limits<std::int64_t>::max();
    request.seconds = options.seconds.value_or(1e18) - watch.seconds();
    Batch batch = supervisor.run_generated(request, [&](Counts so_far) {
      so_far.add(counts);
      run.observer.on_progress(run.subject.name, so_far, goal);
    });
    counts.add(batch.counts);
    if (!batch.last.failed()) return;

    Finding finding{.c = generator.at(batch.index),
                    .outcome = batch.last,
                    .cases_run = batch.index + 1,
                    .seconds_until = watch.seconds()};
    if (finding.outcome.timed_out) {
      run.observer.on_activity(run.subject.name, "confirming a hang");
      finding.outcome =
          supervisor
              .run(run.subject,
                   {.c = finding.c, .options = request.options, .patience = Patience::confirming})
              .last;
    }
    counts.add(finding.outcome);
    const auto has_same_cause = [&](const Finding& known) {
      return known.outcome.tensor == finding.outcome.tensor;
    };
    const std::vector<Finding>& known = run.result.findings;
    if (!finding.outcome.failed() || std::any_of(known.begin(), known.end(), has_same_cause))
      continue;

    Investigation investigation = run.investigation(plan.domain);
    investigation.earlier_cases = [&](std::int64_t count) {
      std::vector<Case> cases;
      for (std::int64_t index = std::max(request.first, batch.index - count); index < batch.index;
           ++index) {
        cases.push_back(generator.at(index));
      }
      return cases;
    };
    investigation.pursue(finding);
    run.result.findings.push_back(std::move(finding));
    if (!is_confined(known.back(), plan.domain.signature())) return;
    supervisor.restart();
  } while (counts.total() != goal && watch.seconds() < options.seconds.value_or(1e18));
}

}  // namespace

RunResult check(Supervisor& supervisor, const CommonOptions& common, const CheckOptions& options,
                const Observer& observer) {
  const std::vector<Plan> plans = make_plans(supervisor, options);
  RunResult result = begin_run(supervisor, common, options.seed);
  observer.on_start();
  for (const Plan& plan : plans) {
    SubjectRun run(supervisor, *plan.subject, common, observer);
    if (const auto reason = plan.domain.why_empty())
      run.result.skipped = "--set leaves it no case: " + *reason;
    if (!run.is_skipped()) {
      run.result.left_out = plan.domain.left_out();
      replay_regressions(run, plan);
      if (run.result.findings.empty()) run_generated(run, plan, options);
    }
    run.finish(result);
  }
  return result;
}

}  // namespace warpcheck
