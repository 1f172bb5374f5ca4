// One job of a campaign: slice after slice, and what becomes of a failure.
#include <cstring>

#include "cases/case_json.hpp"
#include "findings/confirmation.hpp"
#include "fuzz/campaign.hpp"
#include "reports/finding_file.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace warpcheck {
namespace {

// The device has failed, and whatever was under way is no one's fault.
struct Retired {};

Counts operator-(Counts now, const Counts& before) {
  for (std::size_t i = 0; i < now.by_verdict.size(); ++i) now.by_verdict[i] -= before.by_verdict[i];
  now.judged_nonempty -= before.judged_nonempty;
  return now;
}

class Job {
 public:
  Job(Campaign& campaign, Supervisor& supervisor, int number)
      : campaign_(campaign), supervisor_(supervisor), number_(number) {}

  void run() {
    for (;;) {
      const Assignment assignment =
          locked([&] { return campaign_.next_assignment(supervisor_.setup.device); });
      if (assignment.part == nullptr) return;
      part_ = assignment.part;
      const Stopwatch watch;
      const auto account = [&] {
        const std::scoped_lock lock(campaign_.mutex);
        part_->booked_seconds += watch.seconds() - assignment.seconds;
        part_->run.result.seconds += watch.seconds();
        part_->record.seconds += watch.seconds();
        for (const std::string& remark : supervisor_.take_notes()) part_->note(remark);
      };
      try {
        work_for(assignment.seconds);
      } catch (...) {
        account();
        throw;
      }
      account();
    }
  }

 private:
  template <typename Body>
  auto locked(const Body& body) -> decltype(body()) {
    const std::scoped_lock lock(campaign_.mutex);
    return body();
  }

  const LoadedSubject& subject() const { return part_->run.subject; }

  void work_for(double seconds) {
    try {
      catch_up();
      if (!is_due_an_opening() || passes_opening(seconds)) run_slice(seconds);
      locked([&] { part_->errors_in_a_row = 0; });
    } catch (const WriteError&) {
      throw;
    } catch (const UsageError& error) {
      // The worker died outside the subject. Once may be the system's doing.
      restart_after_loss();
      locked([&] {
        part_->note(text("a worker was lost: {}", error.what()));
        if (++part_->errors_in_a_row < 3) return;
        part_->run.result.error = error.what();
        part_->is_done = true;
      });
    }
  }

  void restart_after_loss() {
    locked([&] { ++part_->record.restarts; });
    const std::optional<std::string> reason = supervisor_.why_unhealthy(subject());
    if (!reason) return;
    if (campaign_.must_stop()) throw Interrupted();
    locked([&] { campaign_.retire(supervisor_.setup.device, *reason); });
    throw Retired();
  }

  // Takes in the corpus and the findings of earlier runs and of other shards.
  void catch_up() {
    std::vector<Finding> to_replay, to_shrink;
    locked([&] {
      for (const std::string& remark : part_->corpus.scan()) part_->note(remark);
      to_replay = std::exchange(part_->to_replay, {});
      for (Finding& finding : part_->triage.scan()) to_replay.push_back(std::move(finding));
      to_shrink = std::exchange(part_->to_shrink, {});
    });
    for (const Finding& finding : to_replay) {
      const bool fails = still_fails(finding);
      locked([&] {
        fails ? part_->triage.adopt(finding) : part_->note("not reproduced: " + finding.saved.file);
      });
    }
    for (Finding& finding : to_shrink) investigate(finding, {});
    if (!to_replay.empty()) supervisor_.restart();
  }

  bool still_fails(const Finding& finding) {
    supervisor_.restart();
    const RunOptions options{.properties = campaign_.common.properties,
                             .always_stream = true,
                             .known = finding.failure().passed_over};
    const Attempt attempt{.c = finding.c,
                          .after = finding.after,
                          .options = part_->run.accepted.going_past(finding.c, options),
                          .repeat = finding.recurrence.repeat};
    const Outcome outcome =
        run_confirmed(supervisor_, subject(), part_->run.accepted, attempt).last;
    // Any other failure is left for the search, which gives it a finding of its own.
    return outcome.failed() && !outcome.is_passed_over() &&
           outcome.failure.property == finding.property();
  }

  bool is_on_gpu() const { return supervisor_.setup.target == WARPCHECK_TARGET_CUDA; }

  // The first job of a new campaign draws what `check` does with the same seed.
  GeneratedCases fresh_cases() {
    const FuzzOptions& options = campaign_.options;
    const std::string place = text("{} {} {}", options.shard, number_, campaign_.record.runs);
    return {.options = {.properties = campaign_.common.properties},
            .settings = options.settings,
            .seed = options.seed ^ hash_of(place) ^ hash_of("0 0 1"),
            .first = generated_[part_]};
  }

  // Starting CUPTI and compiling twins take as long as a thousand cases on a GPU, and many faults
  // need no guidance. So there a new campaign opens with a moment of `check`, at `check`'s speed.
  bool is_due_an_opening() const {
    return is_on_gpu() && campaign_.options.is_guided && campaign_.options.seconds > 0 &&
           campaign_.record.runs == 1 && !generated_.contains(part_);
  }

  // Unless one fails, its cases are not counted, since the slices draw most of them again.
  bool passes_opening(double slice_seconds) {
    GeneratedCases cases = fresh_cases();
    const Watchlist list = locked([&] { return part_->triage.watchlist(true); });
    cases.expected = list.expected;
    cases.count = default_cases(WARPCHECK_TARGET_CUDA);
    cases.seconds = std::min({1.0, slice_seconds / 3, campaign_.seconds_left() / 3});
    const Batch batch = supervisor_.run(subject(), cases);
    passed_in_opening_[part_] = batch.counts.total();
    if (!batch.last.failed()) return true;

    locked([&] { part_->add(batch.counts); });
    const Generator generator(subject(), part_->domain, supervisor_.device(), cases.seed);
    std::vector<std::string> recent;
    for (auto i = std::max<std::int64_t>(batch.index + 1 - SlicePage::remembered, 0);
         i <= batch.index; ++i) {
      recent.push_back(case_to_text(generator.at(i), subject().domain));
    }
    generated_[part_] = batch.index + 1;
    take_failure(batch, recent, list);
    return false;
  }

  void run_slice(double seconds) {
    const FuzzOptions& options = campaign_.options;
    const SharedMemory<SlicePage> page;
    Slice slice{.generated = fresh_cases(),
                .passed_before = campaign_.common.covers ? 0 : passed_in_opening_[part_],
                .is_guided = options.is_guided,
                .only_untried = options.seconds == 0,
                .page = page.id()};
    slice.generated.options.covers = campaign_.common.covers;
    slice.generated.options.guides = options.instruments && options.is_guided && is_on_gpu();
    slice.seed = slice.generated.seed ^ hash_of(text("{}", ++slices_));
    const Watchlist list = locked([&] {
      slice.known = part_->corpus.best();
      slice.untried = part_->corpus.take_untried();
      slice.generated.seconds = std::min(seconds, campaign_.seconds_left());
      // Shrinking further failures of a property that has a finding may take a fifth of the
      // subject's time. While it has taken more, a slice counts them all as known, so such a slice
      // ends as soon as the share is right again.
      const double wait = 5 * part_->reshrinking_seconds - part_->run.result.seconds;
      if (wait > 0)
        slice.generated.seconds = std::min(slice.generated.seconds, std::max(wait, 1.0));
      return part_->triage.watchlist(wait <= 0);
    });
    slice.entry_chances = list.entry_chances;
    slice.generated.expected = list.expected;
    const Request request{fuzz_service.name, subject().name, encode_slice(slice)};
    slice.known = {};

    std::vector<std::string> recent;
    const Batch batch = supervisor_.run(request, watcher(slice, *page, list, recent));
    if (batch.last.failed()) return take_failure(batch, recent, list);
    supervisor_.restart();
    if (!batch.last.ran_out_of_memory) return;
    count(batch.last);
    restart_after_loss();
  }

  Watcher watcher(const Slice& slice, const SlicePage& page, const Watchlist& list,
                  std::vector<std::string>& recent) {
    counted_ = {};
    census_ = {};
    const auto on_progress = [&page, this](const Progress& progress) {
      if (since_progress_.seconds() > 0.1) take_progress(progress, page);
    };
    const auto on_event = [this](const std::string& line) {
      Discovery discovery = decode_discovery(line);
      const std::scoped_lock lock(campaign_.mutex);
      part_->record.kernels.insert(discovery.kernels.begin(), discovery.kernels.end());
      part_->corpus.add(std::move(discovery));
    };
    const auto on_end = [&, this](const Progress& progress) {
      take_progress(progress, page);
      for (std::int64_t i = std::max<std::int64_t>(page.begun - SlicePage::remembered, 0);
           i < page.begun; ++i) {
        const auto& line = page.recent[i % SlicePage::remembered];
        recent.emplace_back(line.data(), strnlen(line.data(), line.size()));
      }
      generated_[part_] += page.generated;
      const std::scoped_lock lock(campaign_.mutex);
      part_->drawn.add(page.drawn);
      part_->corpus.give_back(slice.untried, page.tried);
      part_->triage.count(list, progress.expected);
    };
    return {on_progress, on_event, on_end};
  }

  void take_progress(const Progress& progress, const SlicePage& page) {
    since_progress_ = {};
    const Counts counts = progress.counts;
    const Census census = page.census;
    const std::scoped_lock lock(campaign_.mutex);
    part_->add(counts - std::exchange(counted_, counts));
    add_census(part_->record, census, std::exchange(census_, census), part_->domain);
    if (page.peak_kibibytes > 0)
      campaign_.worker_mebibytes[number_] = static_cast<double>(page.peak_kibibytes >> 10);
  }

  void count(const Outcome& outcome) {
    Counts one;
    one.add(outcome);
    locked([&] { part_->add(one); });
  }

  // `recent` ends with the case that failed.
  void take_failure(const Batch& batch, const std::vector<std::string>& recent,
                    const Watchlist& list) {
    const double seconds_until = campaign_.watch.seconds();
    supervisor_.restart();
    if (batch.last.ends_worker || batch.last.ran_out_of_memory) restart_after_loss();
    const Expectations expectations(list.expected, subject().domain);
    Attempt attempt{.c = case_from_text(recent.at(recent.size() - 1), subject())};
    attempt.options = expectations.going_past(attempt.c, {campaign_.common.properties});
    Outcome outcome = confirmed(supervisor_, subject(), expectations, attempt, batch).last;
    look_behind_fault(supervisor_, subject(), expectations, attempt, outcome);
    supervisor_.restart();
    Finding finding{.c = attempt.c, .outcome = outcome};
    const std::optional<std::size_t> entry = expectations.find(finding.c, finding.outcome);
    ExpectedCounts counts{};
    expectations.count(finding.c, finding.outcome, counts);
    count(finding.outcome);
    locked([&] {
      part_->triage.count(list, counts);
      if (entry) part_->triage.count_loss(list, *entry);
      finding.origin.cases_run = part_->run.result.counts.total();
      finding.origin.seconds_until = seconds_until;
    });
    if (!entry && finding.outcome.failed()) investigate(finding, recent);
  }

  void investigate(Finding& finding, const std::vector<std::string>& recent) {
    const Stopwatch watch;
    const Observer quiet;
    const auto [is_known, seconds] = locked([&] {
      return std::pair(part_->triage.knows(finding.property()), campaign_.seconds_left());
    });
    const auto earlier_cases = [&](std::int64_t count) {
      std::vector<Case> cases;
      for (auto i = std::max<std::int64_t>(std::ssize(recent) - 1 - count, 0);
           i + 1 < std::ssize(recent); ++i) {
        cases.push_back(case_from_text(recent[i], subject()));
      }
      return cases;
    };
    // The last finding may run a few seconds over.
    const double limit =
        std::min(campaign_.common.shrink_seconds,
                 campaign_.options.seconds == 0 ? infinity : std::max(seconds, 4.0));
    const auto save = [&](Finding& so_far) {
      save_finding(so_far, subject(), supervisor_, part_->triage.pending);
    };
    const auto avoiding = [&](const Expectations& avoided) {
      return Investigation{supervisor_,   subject(),
                           part_->domain, campaign_.common.properties,
                           limit,         campaign_.common.explain_seconds,
                           save,          quiet,
                           avoided,       earlier_cases};
    };
    const Watchlist list = locked([&] { return part_->triage.watchlist(true); });
    const Expectations known(list.expected, subject().domain);
    // Another worker, or an earlier run, may have explained this failure in the meantime.
    if (const std::optional<std::size_t> entry = known.find(finding.c, finding.outcome))
      return locked([&] { part_->triage.absorb(finding, list, *entry); });
    try {
      avoiding(known).run(finding);
    } catch (const WriteError& error) {
      if (!finding.saved.file.empty()) throw;
      throw WriteError(text("{}; the failing case is {}", error.what(),
                            case_to_text(finding.c, subject().domain)));
    }
    const CauseClues clues =
        is_known ? gather_clues(avoiding(part_->run.accepted), finding) : CauseClues{finding.c};
    supervisor_.restart();
    const std::scoped_lock lock(campaign_.mutex);
    if (is_known) part_->reshrinking_seconds += watch.seconds();
    for (Finding& foreign : part_->triage.scan()) part_->to_replay.push_back(std::move(foreign));
    if (!part_->triage.add_if_new(finding, clues, supervisor_)) return;
    part_->is_done = part_->is_done || campaign_.options.stops_at_finding;
    campaign_.observer.on_news(text("found in {}: {}, {}", subject().name,
                                    name_of(finding.property()), finding.saved.file));
  }

  Campaign& campaign_;
  Supervisor& supervisor_;
  const int number_;
  SubjectCampaign* part_ = nullptr;
  std::map<const SubjectCampaign*, std::int64_t> generated_, passed_in_opening_;
  std::int64_t slices_ = 0;

  // What of the running slice has been passed on.
  Counts counted_;
  Census census_{};
  Stopwatch since_progress_;
};

}  // namespace

void run_job(Campaign& campaign, Supervisor& supervisor, int job) {
  try {
    Job(campaign, supervisor, job).run();
  } catch (const Interrupted&) {
    return;
  } catch (const Retired&) {
    return;
  } catch (const std::exception& error) {
    const std::scoped_lock lock(campaign.mutex);
    campaign.fail(error.what());
  }
}

}  // namespace warpcheck
