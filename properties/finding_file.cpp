#include "properties/finding_file.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cerrno>

#include "core/binding.hpp"
#include "core/case_json.hpp"
#include "core/contract.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "properties/draw.hpp"

namespace warpcheck {
namespace {

bool is_plain(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
}

}  // namespace

NameMap<std::string> environment_of(Supervisor& supervisor, const LoadedSubject& subject) {
  static NameMap<std::string> hashes;
  std::string& hash = hashes[subject.library];
  if (hash.empty()) hash = text("{:016x}", hash_of(read_file(subject.library, ~std::uintmax_t{0})));
  NameMap<std::string> facts = supervisor.environment();
  facts["target"] = name_of(supervisor.setup.target);
  facts["warpcheck"] = WARPCHECK_VERSION;
  facts["plugin"] = std::filesystem::path(subject.library).filename();
  facts["plugin_hash"] = hash;
  facts["build"] = subject.build;
  return facts;
}

Json details_to_json(const Finding& finding, const LoadedSubject& subject) {
  const Outcome& outcome = finding.outcome;
  const Signature& signature = subject.operation->signature;
  Json json = {{"property", name_of(outcome.property)}};
  const auto add = [&](const char* key, const auto& value) {
    if (!value.empty()) json[key] = value;
  };
  add("message", outcome.message);
  add("tensor", outcome.tensor);
  add("worst", outcome.worst);
  add("pattern", outcome.pattern);
  add("confirmation", outcome.confirmation);
  add("looser_contract", finding.looser_contract);
  add("recorded", outcome.recorded);
  add("printed", outcome.printed);
  add("needs", finding.needs);
  add("at_model_size", finding.at_model_size);
  add("alike", finding.alike);
  json["elements"] = static_cast<std::int64_t>(largest_tensor(signature, finding.c));
  if (finding.cases_run > 0) {
    json["cases_until"] = finding.cases_run;
    json["seconds_until"] = finding.seconds_until;
  }
  if (finding.is_intermittent())
    json["intermittent"] = {{"failures", finding.failures}, {"runs", finding.runs}};
  if (finding.repeat > 1) json["repeat"] = finding.repeat;
  if (finding.original) {
    json["shrink_steps"] = finding.steps;
    json["original"] = case_to_json(*finding.original, subject.domain);
  }
  return json;
}

std::string file_stem_for(const Case& c, const LoadedSubject& subject) {
  std::string name = subject.name.substr(0, 120);
  std::replace_if(
      name.begin(), name.end(), [](char letter) { return !is_plain(letter); }, '_');
  return text("{}-{:08x}", name, hash_of(case_to_text(c, subject.domain)) >> 32);
}

void save_finding(Finding& finding, const LoadedSubject& subject, Supervisor& supervisor,
                  const std::filesystem::path& out) {
  Json json = case_to_json(finding.c, subject.domain);
  for (const Case& earlier : finding.after)
    json["after"].push_back(case_to_json(earlier, subject.domain));
  if (!finding.outcome.checksum.empty()) json["checksum"] = finding.outcome.checksum;
  const Binding binding(finding.c, subject.domain.layouts(finding.c), supervisor.device());
  json["contract"] = settings_of(subject.contract(binding.call));
  json["environment"] = environment_of(supervisor, subject);
  json["finding"] = details_to_json(finding, subject);

  const std::string file = out / "findings" / (file_stem_for(finding.c, subject) + ".json");
  write_file(file, to_text(json, 2) + "\n");
  std::error_code ignored;
  if (!finding.file.empty() && finding.file != file) std::filesystem::remove(finding.file, ignored);
  finding.file = file;
  finding.replay_command = replay_command(supervisor, {file});
}

std::string replay_command(const Supervisor& supervisor,
                           const std::vector<std::string>& arguments) {
  // As it was started, where that was this command and not a program that hosts the library.
  const bool is_command = std::string_view(program_invocation_short_name) == "warpcheck";
  std::string command = shell_word(is_command ? program_invocation_name : "warpcheck") + " replay";
  const Setup& setup = supervisor.setup;
  for (const std::string& plugin : setup.sources.empty() ? setup.plugins : setup.sources)
    command += " --load " + shell_word(plugin);
  if (supervisor.setup.target == WARPCHECK_TARGET_HOST) command += " --target host";
  for (const std::string& argument : arguments) command += " " + shell_word(argument);
  if (!setup.compiler_arguments.empty()) command += " --";
  for (const std::string& word : setup.compiler_arguments) command += " " + shell_word(word);
  return command;
}

}  // namespace warpcheck
