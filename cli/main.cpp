#include <cstdio>

#include "cli/arguments.hpp"
#include "cli/sources.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "properties/worker.hpp"
#include "reports/files.hpp"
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

int run(const Arguments& arguments) {
  for (const std::string& path : {arguments.json, arguments.junit}) {
    if (!path.empty() && path != "-") require_writable(path);
  }
  std::FILE* for_people = arguments.json == "-" || arguments.junit == "-" ? stderr : stdout;
  Supervisor supervisor(arguments.setup, arguments.timeout);
  ProgressLine line(stderr);
  const Observer observer{
      .on_start =
          [&] {
            if (arguments.command == "check")
              print(for_people, text("Checking with --seed {}\n", arguments.check.seed));
          },
      .on_progress = [&](const std::string& subject, const Counts& counts,
                         std::int64_t goal) { line.show_counts(subject, counts, goal); },
      .on_activity = [&](const std::string& subject,
                         const char* activity) { line.show_activity(subject, activity); },
      .on_result =
          [&](const SubjectResult& result) {
            line.clear();
            print(for_people, result_to_text(result, where_of(supervisor.setup.target,
                                                              supervisor.environment())));
          }};
  const RunResult result =
      arguments.command == "check" ? check(supervisor, arguments.common, arguments.check, observer)
      : arguments.command == "replay"
          ? replay(supervisor, arguments.common, arguments.replay, observer)
          : sweep(supervisor, arguments.common, arguments.check.subjects, observer);
  print(for_people, summary_to_text(result));
  if (!arguments.json.empty()) write_report(arguments.json, to_json_report(result));
  if (!arguments.junit.empty()) write_report(arguments.junit, to_junit_report(result));
  return result.exit_code();
}

}  // namespace
}  // namespace warpcheck

int main(int count, char** words) {
  try {
    warpcheck::serve_if_worker();
    auto parsed = warpcheck::parse_arguments(count, words);
    auto* arguments = std::get_if<warpcheck::Arguments>(&parsed);
    if (arguments == nullptr) return std::get<int>(parsed);
    warpcheck::take_sources(*arguments);
    return arguments->command == "list" ? warpcheck::list(*arguments) : warpcheck::run(*arguments);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warpcheck: %s\n", warpcheck::printable(error.what()).c_str());
    return 2;
  }
}
