// Prints the tables of docs/results/fuzzing.md: how soon `fuzz` and `check` find the needles, and
// how many of cuBLASLt's kernels each reaches.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <regex>
#include <thread>

#include "findings/campaign_record.hpp"
#include "fuzz/fuzz.hpp"
#include "support/text.hpp"

namespace warpcheck::guidance {
namespace {

namespace fs = std::filesystem;

struct Options {
  WarpcheckTarget target = gpu_is_installed() ? WARPCHECK_TARGET_CUDA : WARPCHECK_TARGET_HOST;
  double seconds = 60;
  double kernel_seconds = 20;
  int first_seed = 1;
  int seeds = 5;
  int jobs = 1;
  std::string only;
  bool skips_check = false;
  bool instruments = true;
};

const std::atomic<bool> never_stops;

void print(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

CommonOptions empty_folder(const Options& options, const std::string& name) {
  const fs::path out = fs::path("out/guidance") / name_of(options.target) / name;
  fs::remove_all(out);
  return {.out = out, .shrink_seconds = 0};
}

struct Search {
  std::string subject;
  std::uint64_t seed;
  bool is_guided;
  std::optional<double> seconds_until;
};

void run(Search& search, const Setup& setup, const Options& options) {
  static std::mutex loading;
  std::unique_lock lock(loading);
  Supervisor supervisor(setup, 0);
  lock.unlock();
  const CommonOptions common =
      empty_folder(options, text("{}-{}-{}", search.subject, search.seed, search.is_guided));
  const RunResult result =
      search.is_guided
          ? fuzz(supervisor, common,
                 {.subjects = {search.subject},
                  .seed = search.seed,
                  .seconds = options.seconds,
                  .instruments = options.instruments,
                  .stops_at_finding = true},
                 never_stops)
          : check(supervisor, common,
                  {.subjects = {search.subject}, .seconds = options.seconds, .seed = search.seed});
  const std::vector<Finding>& findings = result.subjects.front().findings;
  if (!findings.empty()) search.seconds_until = findings.front().origin.seconds_until;
}

void print_needles(const Options& options) {
  const Setup setup{
      .target = options.target,
      .plugins = {installation_of_executable().library_folder() / "libwarpcheck_needles.so"}};
  const Catalog catalog(setup.target, setup.plugins);
  std::vector<Search> searches;
  std::vector<const LoadedSubject*> needles;
  for (const LoadedSubject& needle : catalog.subjects()) {
    if (!std::regex_search(needle.name, std::regex(options.only))) continue;
    needles.push_back(&needle);
    for (const bool is_guided : {true, false}) {
      if (!is_guided && options.skips_check) continue;
      for (int i = 0; i < options.seeds; ++i)
        searches.push_back(
            {needle.name, static_cast<std::uint64_t>(options.first_seed + i), is_guided});
    }
  }
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads(options.jobs);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (std::size_t i = next++; i < searches.size(); i = next++)
        run(searches[i], setup, options);
    });
  }
  threads.clear();

  print(text("Seconds until found on {}, by seed; - is not within {} s.\n", name_of(options.target),
             options.seconds));
  print("| Needle | Behind | `fuzz` | `check` |\n|---|---|---|---|");
  for (const LoadedSubject* needle : needles) {
    std::vector<std::string> times[2];
    for (const Search& search : searches) {
      if (search.subject != needle->name) continue;
      times[search.is_guided ? 0 : 1].push_back(
          search.seconds_until ? text("{:.1f}", *search.seconds_until) : "-");
    }
    print(text("| `{}` | {} | {} | {} |", needle->name.substr(std::strlen("zoo_needle_")),
               needle->domain.tags.at("needle"), join(times[0]), join(times[1])));
  }
}

// `check` does not listen to launches, so a campaign without guidance runs its cases.
void print_library_kernels(const Options& options) {
  print(text("\n| In {} s of `gemm` | Cases | Distinct cuBLASLt kernels |\n|---|---|---|",
             options.kernel_seconds));
  for (const bool is_guided : {true, false}) {
    Supervisor supervisor({.target = options.target}, 0);
    const CommonOptions common = empty_folder(options, text("gemm-{}", is_guided));
    fuzz(supervisor, common,
         {.subjects = {"gemm"},
          .seed = static_cast<std::uint64_t>(options.first_seed),
          .seconds = options.kernel_seconds,
          .instruments = options.instruments,
          .is_guided = is_guided},
         never_stops);
    const SubjectRecord record = read_record(common.out / "shards/0-of-1.json").subjects.front();
    const auto is_of_library = [](const std::string& name) {
      return name.find("warpcheck") == std::string::npos;
    };
    print(text("| `{}` | {} | {} |", is_guided ? "fuzz" : "check", record.cases(),
               std::count_if(record.kernels.begin(), record.kernels.end(), is_of_library)));
  }
}

}  // namespace
}  // namespace warpcheck::guidance

int main(int count, char** words) {
  try {
    warpcheck::serve_if_worker({warpcheck::fuzz_service});
    warpcheck::guidance::Options options;
    CLI::App app("Compares fuzz with check in equal time.");
    app.option_defaults()->always_capture_default();
    app.add_flag_callback(
        "--host", [&] { options.target = WARPCHECK_TARGET_HOST; }, "Use no GPU");
    app.add_option("--seconds", options.seconds, "For each needle, seed and command; 0 for none");
    app.add_option("--kernel-seconds", options.kernel_seconds, "For cuBLASLt; 0 for none");
    app.add_option("--first-seed", options.first_seed);
    app.add_option("--seeds", options.seeds);
    app.add_option("--jobs", options.jobs, "Searches at once")->check(CLI::PositiveNumber);
    app.add_option("--only", options.only, "Needles whose name matches this regular expression");
    app.add_flag("--skip-check", options.skips_check, "Leave out check's column for the needles");
    app.add_flag_callback(
        "--no-instrument", [&] { options.instruments = false; }, "As for fuzz");
    CLI11_PARSE(app, count, words);
    if (options.seconds > 0) warpcheck::guidance::print_needles(options);
    if (options.kernel_seconds > 0 && options.target == WARPCHECK_TARGET_CUDA)
      warpcheck::guidance::print_library_kernels(options);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "guidance: %s\n", error.what());
    return 2;
  }
}
