#include "cli/command.hpp"

#include <csignal>
#include <cstdio>

#include "cli/arguments.hpp"
#include "cli/sources.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "properties/worker.hpp"
#include "reports/annotations.hpp"
#include "reports/files.hpp"
#include "reports/html/html.hpp"
#include "reports/terminal.hpp"

namespace warpcheck {
namespace {

void print(std::FILE* stream, const std::string& words) {
  if (std::fwrite(words.data(), 1, words.size(), stream) != words.size() ||
      std::fflush(stream) != 0) {
    throw UsageError("cannot write to standard output");
  }
}

void write_report(const std::string& path, const std::string& content) {
  if (path == "-") return print(stdout, content);
  write_file(path, content);
}

int list(const Arguments& arguments) {
  const Catalog catalog(arguments.setup.target, arguments.setup.plugins);
  if (!arguments.json.empty())
    write_report(arguments.json, list_to_json(catalog, arguments.setup.target));
  if (arguments.json != "-") print(stdout, list_to_text(catalog));
  return 0;
}

int report(const Arguments& arguments) {
  write_report(arguments.page, to_html_report(arguments.folders));
  if (arguments.page != "-") print(stdout, text("Wrote {}\n", printable(arguments.page)));
  return 0;
}

std::atomic<bool> is_told_to_stop;

RunResult run_campaign(Supervisor& supervisor, const Arguments& arguments,
                       const Observer& observer) {
  FuzzOptions options = arguments.fuzz;
  options.subjects = arguments.check.subjects;
  options.settings = arguments.check.settings;
  options.seed = arguments.check.seed;
  for (const int signal : {SIGINT, SIGTERM})
    std::signal(signal, [](int) { is_told_to_stop = true; });
  return fuzz(supervisor, arguments.common, options, is_told_to_stop, observer);
}

RunResult run_driver(Supervisor& supervisor, const Arguments& arguments, const Observer& observer) {
  const std::string& command = arguments.command;
  if (command == "check") return check(supervisor, arguments.common, arguments.check, observer);
  if (command == "replay") return replay(supervisor, arguments.common, arguments.replay, observer);
  if (command == "profile") return profile(supervisor, arguments.common, arguments.check, observer);
  if (command == "fuzz") return run_campaign(supervisor, arguments, observer);
  return sweep(supervisor, arguments.common, arguments.check.subjects, observer);
}

int run(const Arguments& arguments) {
  for (const std::string& path : {arguments.json, arguments.junit}) {
    if (!path.empty() && path != "-") require_writable(path);
  }
  std::FILE* for_people = arguments.json == "-" || arguments.junit == "-" ? stderr : stdout;
  const char* actions = std::getenv("GITHUB_ACTIONS");
  const bool annotates = actions != nullptr && std::string_view(actions) == "true";
  const auto tell = [&](const std::string& words) {
    print(for_people, annotates ? without_workflow_commands(words) : words);
  };
  Supervisor supervisor(arguments.setup, arguments.timeout);
  ProgressLine line(stderr);
  const Observer observer{
      .on_start =
          [&] {
            print(for_people, text("{} with --seed {}\n",
                                   arguments.command == "check"  ? "Checking"
                                   : arguments.command == "fuzz" ? "Fuzzing"
                                                                 : "Profiling",
                                   arguments.check.seed));
          },
      .on_progress = [&](const std::string& subject, const Counts& counts,
                         std::int64_t goal) { line.show_counts(subject, counts, goal); },
      .on_activity = [&](const std::string& subject,
                         const char* activity) { line.show_activity(subject, activity); },
      .on_status = [&](const std::string& status) { line.show_status(status); },
      .on_news =
          [&](const std::string& news) {
            line.clear();
            tell(printable(news) + "\n");
          },
      .on_result =
          [&](const SubjectResult& result) {
            line.clear();
            const std::string where = where_of(supervisor.setup.target, supervisor.environment());
            tell(result_to_text(result, where));
            if (annotates) print(for_people, to_annotations(result, where));
          }};
  const RunResult result = run_driver(supervisor, arguments, observer);
  tell(summary_to_text(result));
  if (!arguments.json.empty()) write_report(arguments.json, to_json_report(result));
  if (!arguments.junit.empty()) write_report(arguments.junit, to_junit_report(result));
  return result.exit_code();
}

}  // namespace

int run_command(int count, char** words) {
  try {
    serve_if_worker(fuzz_in_worker);
    auto parsed = parse_arguments(count, words);
    auto* arguments = std::get_if<Arguments>(&parsed);
    if (arguments == nullptr) return std::get<int>(parsed);
    take_sources(*arguments);
    if (arguments->command == "report") return report(*arguments);
    return arguments->command == "list" ? list(*arguments) : run(*arguments);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warpcheck: %s\n", printable(error.what()).c_str());
    return 2;
  }
}

}  // namespace warpcheck
