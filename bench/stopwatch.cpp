// Times production subjects for bench/speed, and prints a JSON object.
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "cases/case_file.hpp"
#include "cases/case_json.hpp"
#include "cases/search/generator.hpp"
#include "properties/runner.hpp"
#include "reports/failure_words.hpp"
#include "support/clock.hpp"
#include "support/text.hpp"

namespace warpcheck::stopwatch {
namespace {

constexpr unsigned checked = bit_of(Property::accuracy) | bit_of(Property::memory);

class Timer {
 public:
  Timer(WarpcheckTarget kind, double seconds)
      : target_(kind == WARPCHECK_TARGET_CUDA ? make_cuda_target() : make_host_target()),
        catalog_(kind, {installation_of_executable().library_folder() / "libwarpcheck_vendor.so"},
                 true),
        seconds_(seconds) {}

  void read_cases(const std::string& file) {
    for (const CaseDocument& document : read_case_documents(file)) {
      const LoadedSubject& subject = catalog_.subject(subject_named_by(*document.json, catalog_));
      cases_.emplace_back(&subject, case_from_json(*document.json, subject));
    }
  }

  // The mean of a checked case, and the memory that the cases took.
  Json growth() {
    const double before = bytes_in_use();
    Runner runner(*target_, target_->free_bytes());
    const double seconds = per_case(runner, {.properties = checked});
    return {{"seconds", seconds},
            {"memory", bytes_in_use() - before},
            {"bytes", tensor_bytes(*cases_.front().first, cases_.front().second)}};
  }

  // The mean seconds of each step, over the cases that `check --property accuracy --seed 1` draws.
  Json steps(const std::string& name, const std::vector<Setting>& settings) {
    const LoadedSubject& subject = catalog_.subject(name);
    const Generator generator(subject, narrowed(subject, settings), target_->device(), 1);
    std::vector<std::pair<const char*, double>> totals;
    std::size_t step = 0;
    Stopwatch lap;
    const auto end_step = [&](const char* its_name) {
      if (step == totals.size()) totals.emplace_back(its_name, 0);
      totals[step++].second += std::exchange(lap, {}).seconds();
    };
    Runner runner(*target_, target_->free_bytes());
    runner.on_first_launch = [&](bool begins) { end_step(begins ? "Filling" : "The kernel"); };
    std::int64_t count = 0;
    for (const Stopwatch all; count == 0 || all.seconds() < seconds_; step = 0) {
      const Case c = generator.at(count++);
      end_step("Drawing the case");
      runner.meanwhile = [&] {
        if (target_->executor().on_gpu) end_step("Placing");
      };
      const Outcome outcome = runner.run(subject, c, {.properties = bit_of(Property::accuracy)});
      if (!has_passed(outcome)) throw UsageError(name + ": " + why_not_passed(outcome));
      end_step("Oracle and judge");
    }
    Json means;
    for (const auto& [each, seconds] : totals) means[each] = seconds / static_cast<double>(count);
    return means;
  }

  // For each case, the subject's launch alone. One that does not pass gets a reason instead.
  Json launches() {
    Json results = Json::array();
    for (const auto& [subject, c] : cases_) {
      const Outcome outcome =
          Runner(*target_, target_->free_bytes()).run(*subject, c, {.properties = checked});
      if (outcome.ends_worker)
        throw UsageError(subject->name + ": " + words_of(outcome.failure).message);
      results.push_back(has_passed(outcome) ? Json{{"bytes", moved_bytes(*subject, c)}}
                                            : Json{{"reason", why_not_passed(outcome)}});
    }
    // Afterwards, so that no oracle's work or memory comes between two timings.
    for (std::size_t i = 0; i < cases_.size(); ++i) {
      if (results[i].contains("bytes"))
        results[i]["seconds"] = launch_seconds(*cases_[i].first, cases_[i].second);
    }
    return {{"launches", results}};
  }

 private:
  // A case in its memory, with its inputs filled in.
  struct Prepared {
    Prepared(Target& target, const LoadedSubject& subject, const Case& c)
        : stage(target), staged(stage, subject, c) {
      WarpcheckCall& call = staged.binding.call;
      if (subject.abi->workspace != nullptr)
        subject.abi->workspace(subject.abi->self, &call, &call.workspace_bytes);
      staged.place();
      staged.prepare(poisons[0]);
      target.synchronize();
    }

    void launch() {
      const WarpcheckSubject& abi = *staged.subject.abi;
      if (abi.launch(abi.self, &staged.binding.call) != WARPCHECK_OK)
        throw UsageError(staged.subject.name + ": " + staged.binding.said["reason"]);
    }

    Stage stage;
    StagedCase staged;
  };

  static bool has_passed(const Outcome& outcome) {
    return outcome.verdict == Verdict::passed || outcome.verdict == Verdict::undecided;
  }
  static std::string why_not_passed(const Outcome& outcome) {
    return outcome.failed() ? "its result is wrong" : outcome.reason;
  }

  static double tensor_bytes(const LoadedSubject& subject, const Case& c) {
    std::int64_t bytes = 0;
    for (const Layout& layout : subject.domain.layouts(c))
      bytes += layout.stored() * size_of(layout.dtype);
    return static_cast<double>(bytes);
  }

  // A tensor that is both read and written counts twice.
  static double moved_bytes(const LoadedSubject& subject, const Case& c) {
    std::int64_t again = 0;
    for (const Layout& layout : subject.domain.layouts(c)) {
      if (layout.spec->role == Role::in_out) again += layout.stored() * size_of(layout.dtype);
    }
    return tensor_bytes(subject, c) + static_cast<double>(again);
  }

  // Up to a constant. A stage keeps its memory, so on a GPU too this is the most that was used.
  double bytes_in_use() const {
    if (target_->executor().on_gpu) return -static_cast<double>(target_->free_bytes());
    // getrusage would start from the peak of the program that ran this one.
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word && word != "VmHWM:";) {
    }
    double kibibytes = 0;
    status >> kibibytes;
    return 1024 * kibibytes;
  }

  // The first run only warms up.
  double median_seconds(const std::function<void()>& body) const {
    std::vector<double> times;
    body();
    target_->synchronize();
    for (const Stopwatch all; times.empty() || all.seconds() < seconds_;) {
      const Stopwatch one;
      body();
      target_->synchronize();
      times.push_back(one.seconds());
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
  }

  double per_case(Runner& runner, const RunOptions& options) const {
    const double seconds = median_seconds([&] {
      for (const auto& [subject, c] : cases_) {
        const Outcome outcome = runner.run(*subject, c, options);
        if (!has_passed(outcome)) throw UsageError(subject->name + ": " + why_not_passed(outcome));
      }
    });
    return seconds / static_cast<double>(cases_.size());
  }

  // A graph of several launches leaves the CPU's share out.
  double launch_seconds(const LoadedSubject& subject, const Case& c) const {
    Prepared prepared(*target_, subject, c);
    const int launches = target_->executor().on_gpu ? 20 : 1;
    const auto error = target_->capture([&] {
      for (int i = 0; i < launches; ++i) prepared.launch();
    });
    if (error) throw UsageError(subject.name + ": " + *error);
    return median_seconds([&] { target_->replay_capture(); }) / launches;
  }

  std::unique_ptr<Target> target_;
  Catalog catalog_;
  double seconds_;
  std::vector<std::pair<const LoadedSubject*, Case>> cases_;
};

}  // namespace
}  // namespace warpcheck::stopwatch

int main(int count, char** words) {
  try {
    std::string what;
    std::string input;
    std::vector<std::pair<std::string, std::string>> pairs;
    bool on_host = false;
    double seconds = 0.3;
    CLI::App app("Times production subjects. bench/speed runs it.");
    app.add_option("what", what)->required()->check(CLI::IsMember({"steps", "growth", "launches"}));
    app.add_option("input", input, "A subject for steps, and otherwise a case file")->required();
    app.add_option("--set", pairs, "For steps: a name, and its values as for check");
    app.add_flag("--host", on_host, "Use no GPU");
    app.add_option("--seconds", seconds, "Of cases, or of repeats for each median");
    CLI11_PARSE(app, count, words);
    std::vector<warpcheck::Setting> settings;
    settings.reserve(pairs.size());
    for (const auto& [name, values] : pairs) settings.push_back({name, values});
    warpcheck::stopwatch::Timer timer(on_host ? WARPCHECK_TARGET_HOST : WARPCHECK_TARGET_CUDA,
                                      seconds);
    if (what != "steps") timer.read_cases(input);
    const warpcheck::Json result = what == "steps"    ? timer.steps(input, settings)
                                   : what == "growth" ? timer.growth()
                                                      : timer.launches();
    std::puts(result.dump().c_str());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "stopwatch: %s\n", error.what());
    return 2;
  }
}
