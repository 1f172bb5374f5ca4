#include "commands/arguments.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <random>

#include "cases/installation.hpp"
#include "support/text.hpp"

namespace warpcheck {
namespace {

using Units = std::map<std::string, double>;

const Units time_units = {{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
const Units size_units = {{"b", 1},       {"k", 0x1p10},   {"kb", 0x1p10},  {"kib", 0x1p10},
                          {"m", 0x1p20},  {"mb", 0x1p20},  {"mib", 0x1p20}, {"g", 0x1p30},
                          {"gb", 0x1p30}, {"gib", 0x1p30}, {"t", 0x1p40},   {"tb", 0x1p40},
                          {"tib", 0x1p40}};

// An option whose value is a positive number with a unit, such as 30s.
void add_quantity(CLI::App& command, const char* flag, const Units& units, const char* help,
                  const std::function<void(double)>& take, bool allows_zero = false) {
  const auto check_and_take = [=](double amount) {
    if (!(amount > 0 || (allows_zero && amount == 0)))
      throw UsageError(text("{} must be more than 0", flag));
    take(std::min(amount, 0x1p62));
  };
  command.add_option_function<double>(flag, check_and_take, help)
      ->transform(CLI::AsNumberWithUnit(units).description(""))
      ->type_name(&units == &time_units ? "TIME" : "SIZE")
      ->take_last();
}

template <typename Integer>
Integer parse_count(const char* flag, const std::string& word, Integer least) {
  Integer number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || *end != '\0' || number < least) {
    throw UsageError(
        text("{}: '{}' is not a whole number from {} up", flag, printable(word), least));
  }
  return number;
}

WarpcheckTarget choose_target(const std::string& word) {
  const int choice = require_index({"host", "cuda", "auto"}, lower_case(word), "target");
  const bool has_gpu = gpu_is_installed();
  if (choice == 1 && !has_gpu) throw UsageError("--target cuda: this machine has no NVIDIA GPU");
  return choice != 0 && has_gpu ? WARPCHECK_TARGET_CUDA : WARPCHECK_TARGET_HOST;
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "warpcheck " WARPCHECK_VERSION);
    app_.require_subcommand(0, 1);
    add_command("list", "List the subjects and operations");
    add_check(add_run_command("check", "Test subjects on generated cases"));
    add_replay(add_run_command("replay", "Run case files, or folders of them"));
    add_fuzz(add_run_command("fuzz", "Run a guided campaign, or resume the one in --out"));
    add_mutate(add_command("mutate", "Plant faults in a kernel, and list those that check misses"));
    CLI::App& profile = add_run_command("profile", "Find the tightest contract that subjects meet");
    add_cases(profile);
    add_search(profile);
    add_run_command("sweep", "Put every bit pattern through subjects of one input")
        .add_option("SUBJECT", result_.check.subjects, "Default: all that can be swept");
    app_.add_subcommand("doctor", "Say what this machine has, and what stands in the way");
    app_.footer("With the Python package, also `compare` and `script`. Each has its own --help.");
    CLI::App& report = *app_.add_subcommand("report", "Merge campaigns into one HTML page");
    report.add_option("DIR", result_.folders, "The --out of fuzz or check")->required();
    report.add_option("--out", result_.page, "Default report.html; - for standard output")
        ->type_name("FILE");
  }

  std::variant<Arguments, int> parse(int count, char** words) {
    result_.check.seed = std::random_device()();
    char** dashes = std::find(words, words + count, std::string_view("--"));
    if (dashes != words + count) result_.setup.compiler_arguments.assign(dashes + 1, words + count);
    try {
      app_.parse(static_cast<int>(dashes - words), words);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw explained(error);
    }
    if (app_.get_subcommands().empty())
      throw UsageError(
          "name a command: list, check, replay, fuzz, mutate, sweep, profile, report or doctor; "
          "--help says more");
    if (!result_.json.empty() && result_.json == result_.junit)
      throw UsageError(text("--json and --junit cannot both go to {}", printable(result_.json)));
    result_.command = app_.get_subcommands().front()->get_name();
    result_.setup.target = choose_target(target_);
    std::ranges::copy_if(result_.check.subjects, std::back_inserter(result_.setup.plugins),
                         is_python_file);
    std::erase_if(result_.check.subjects, is_python_file);
    if (result_.command == "fuzz") finish_fuzz();
    return result_;
  }

 private:
  template <typename Take>
  static CLI::Option* add_value(CLI::App& command, const char* flag, const char* form,
                                const char* help, const Take& take) {
    return command.add_option_function<std::string>(flag, take, help)->type_name(form)->take_last();
  }

  CLI::App& add_command(const char* name, const char* help) {
    CLI::App& command = *app_.add_subcommand(name, help);
    command
        .add_option("--load", result_.setup.plugins,
                    "A plug-in, a source file or a Python file; may repeat")
        ->type_name("PLUGIN")
        ->allow_extra_args(false);
    command.add_option("--target", target_, "auto takes host only where no GPU is installed")
        ->type_name("auto|cuda|host")
        ->take_last();
    command.add_option("--json", result_.json, "Write a JSON report; - for standard output")
        ->type_name("FILE");
    return command;
  }

  CLI::App& add_run_command(const char* name, const char* help) {
    CLI::App& command = add_command(name, help);
    CommonOptions& common = result_.common;
    command.add_option("--junit", result_.junit, "Write a JUnit report")->type_name("FILE");
    add_value(command, "--out", "DIR", "Where findings go; default out",
              [&](const std::string& word) { common.out = word; });
    command
        .add_option_function<std::vector<std::string>>(
            "--property",
            [&](const std::vector<std::string>& words) {
              common.properties = 0;
              for (const std::string& word : words) {
                common.properties |=
                    1U << require_index({property_names.begin(), property_names.begin() + 4},
                                        lower_case(word), "property");
              }
            },
            "Some of accuracy,memory,determinism,stream")
        ->type_name("LIST")
        ->delimiter(',')
        ->allow_extra_args(false);
    add_quantity(command, "--memory", size_units,
                 "For a case's tensors; default half of what is free",
                 [&](double bytes) { result_.setup.memory = std::ceil(bytes); });
    add_timeout_and_accept(command);
    add_quantity(
        command, "--shrink-time", time_units, "For one finding; default 20s, and 0 for none",
        [&](double seconds) { common.shrink_seconds = seconds; }, true);
    add_quantity(
        command, "--explain-time", time_units,
        "For one finding; at most --shrink-time, and 0 for none",
        [&](double seconds) { common.explain_seconds = seconds; }, true);
    command.add_flag("--strict", common.strict, "Make a skipped subject an error");
    return command;
  }

  void add_timeout_and_accept(CLI::App& command) {
    add_quantity(command, "--timeout", time_units,
                 "For one launch; default 3s, and more for large cases or while it makes progress",
                 [&](double seconds) { result_.timeout = seconds; });
    add_value(command, "--accept", "FILE", "Findings that are known; default $WARPCHECK_ACCEPT",
              [&](const std::string& word) { result_.common.accepted = AcceptedFile(word); });
  }

  static void add_jobs(CLI::App& command, const char* help, int& jobs) {
    add_value(command, "--jobs", "N", help, [&](const std::string& word) {
      jobs = parse_count("--jobs", word, 1);
      if (jobs > 256) throw UsageError("--jobs has a limit of 256");
    });
  }

  void add_mutate(CLI::App& command) {
    mutation::Options& mutate = result_.mutate;
    command.add_option("--only", mutate.only, "Change only this folder, file or lines; may repeat")
        ->type_name("PATH[:FIRST[-LAST]]")
        ->allow_extra_args(false);
    add_value(command, "--mutants", "N", "Try only this many, drawn by the seed; default all",
              [&](const std::string& word) {
                mutate.most_mutants = parse_count<std::int64_t>("--mutants", word, 1);
              });
    add_jobs(command, "Mutants to try at once; default 1", mutate.jobs);
    add_timeout_and_accept(command);
    add_cases(command);
    add_search(command);
  }

  void add_cases(CLI::App& command) {
    CheckOptions& check = result_.check;
    add_value(command, "--cases", "N", "For each subject; default 4000 on cuda and 1000 on host",
              [&](const std::string& word) {
                check.cases = parse_count<std::int64_t>("--cases", word, 1);
              });
  }

  void add_check(CLI::App& command) {
    CheckOptions& check = result_.check;
    add_cases(command);
    add_quantity(command, "--time", time_units, "For each subject, such as 30s",
                 [&](double seconds) { check.seconds = seconds; });
    command
        .add_option("--corpus", check.corpus,
                    "Regression cases; default the project's corpus/regressions; may repeat")
        ->type_name("PATH")
        ->allow_extra_args(false);
    add_jobs(command, "Workers on the host, for subjects that keep no state; default 1",
             check.jobs);
    add_coverage_flag(command);
    add_search(command);
  }

  void add_coverage_flag(CLI::App& command) {
    command.add_flag("--coverage", result_.common.covers,
                     "Report the device code that no passing case reached");
  }

  // What the commands that generate cases share.
  void add_search(CLI::App& command) {
    CheckOptions& check = result_.check;
    command.add_option("SUBJECT", check.subjects, "Default: all of the loaded plug-ins");
    add_value(command, "--seed", "S", "Decides the generated cases; default a new one",
              [&](const std::string& word) {
                check.seed = parse_count<std::uint64_t>("--seed", word, 0);
              });
    command
        .add_option_function<std::vector<std::string>>(
            "--set",
            [&](const std::vector<std::string>& words) {
              for (const std::string& word : words) {
                const std::size_t sign = word.find('=');
                if (sign == std::string::npos)
                  throw UsageError(text("--set: '{}' is not like H=4096", printable(word)));
                check.settings.push_back({word.substr(0, sign), word.substr(sign + 1)});
              }
            },
            "Draw only these: H=4096,8192 or N=1..64 or x=bf16 or recipe=exact")
        ->type_name("NAME=VALUES")
        ->allow_extra_args(false);
  }

  void add_fuzz(CLI::App& command) {
    FuzzOptions& fuzz = result_.fuzz;
    add_quantity(command, "--time", time_units, "For the whole campaign, such as 8h",
                 [&](double seconds) { fuzz.seconds = seconds; });
    add_value(command, "--shard", "I/N", "One of N runs that share --out, from 0/N",
              [&](const std::string& word) {
                const std::size_t slash = word.find('/');
                if (slash == std::string::npos)
                  throw UsageError(text("--shard: '{}' is not like 0/4", printable(word)));
                fuzz.shard = parse_count("--shard", word.substr(0, slash), 0);
                fuzz.shards = parse_count("--shard", word.substr(slash + 1), 1);
                if (fuzz.shard >= fuzz.shards) {
                  throw UsageError(text("--shard {}: shards count from 0/{} to {}/{}", word,
                                        fuzz.shards, fuzz.shards - 1, fuzz.shards));
                }
              });
    command.add_option("--devices", devices_, "GPUs, within CUDA_VISIBLE_DEVICES; default 0")
        ->type_name("LIST")
        ->delimiter(',')
        ->allow_extra_args(false);
    add_jobs(command, "Workers on each GPU, or on the host; default 1", fuzz.jobs);
    command.add_option("--merge", fuzz.merged, "Add a campaign's corpus, or case files, first")
        ->type_name("PATH")
        ->allow_extra_args(false);
    command.add_flag("--minimize", fuzz.minimizes, "Remove the corpus's cases that add nothing")
        ->excludes("--time");
    command.add_flag_callback(
        "--no-instrument", [&fuzz] { fuzz.instruments = false; },
        "On cuda, launch no instrumented copies of the kernels to guide it");
    add_coverage_flag(command);
    add_search(command);
  }

  void finish_fuzz() {
    FuzzOptions& fuzz = result_.fuzz;
    if (fuzz.seconds == 0 && fuzz.merged.empty() && !fuzz.minimizes)
      throw UsageError("fuzz needs --time, such as --time 10m");
    if (devices_.empty()) return;
    if (result_.setup.target != WARPCHECK_TARGET_CUDA)
      throw UsageError("--devices needs the cuda target; --jobs sets the workers on the host");
    fuzz.devices.clear();
    for (const std::string& word : devices_) {
      const int device = parse_count("--devices", word, 0);
      if (std::count(fuzz.devices.begin(), fuzz.devices.end(), device) != 0)
        throw UsageError(text("--devices names {} twice; --jobs adds workers", device));
      fuzz.devices.push_back(device);
    }
    result_.setup.device = fuzz.devices.front();
  }

  void add_replay(CLI::App& command) {
    ReplayOptions& replay = result_.replay;
    command.add_option("PATH", replay.paths, ".json and .jsonl files, or folders")->required();
    command.add_option("--subject", replay.subject, "Run them on this subject")->type_name("NAME");
    add_value(command, "--repeat", "N", "Run each up to this often, until it fails",
              [&](const std::string& word) {
                replay.repeat = parse_count<std::int64_t>("--repeat", word, 1);
              });
    command.add_flag("--shrink", replay.shrink, "Shrink and explain what fails");
    command.add_flag("--dump", replay.dump,
                     "Write tensors and bounds to DIR/dumps, as safetensors");
    add_value(command, "--sanitizer", "memcheck|racecheck|initcheck",
              "Rerun under compute-sanitizer", [&](const std::string& word) {
                require_index({"memcheck", "racecheck", "initcheck"}, replay.sanitizer = word,
                              "sanitizer");
              });
  }

  UsageError explained(const CLI::ParseError& error) const {
    const std::vector<std::string> extras = app_.remaining(true);
    if (extras.empty()) return UsageError{printable(error.what())};
    if (app_.get_subcommands().empty())
      return unknown_name("command", extras.front(),
                          {"list", "check", "replay", "fuzz", "mutate", "sweep", "profile",
                           "report", "doctor", "--help", "--version"});
    if (app_.got_subcommand("list") && !extras.front().starts_with('-'))
      return UsageError{text("list takes a file only as --load {}", printable(extras.front()))};
    std::vector<std::string> flags;
    for (const CLI::Option* option : app_.get_subcommands().front()->get_options()) {
      for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
    }
    return unknown_name("option", extras.front().substr(0, extras.front().find('=')), flags);
  }

  CLI::App app_{
      "Tests CUDA kernels against oracles, on generated shapes, dtypes, layouts and values.",
      "warpcheck"};
  Arguments result_;
  std::vector<std::string> devices_;
  std::string target_ = "auto";
};

}  // namespace

std::variant<Arguments, int> parse_arguments(int count, char** words) {
  return Parser().parse(count, words);
}

}  // namespace warpcheck
