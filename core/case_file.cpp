#include "core/case_file.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <sstream>

#include "core/files.hpp"
#include "core/text.hpp"

namespace warpcheck {
namespace {

namespace fs = std::filesystem;

std::string_view without_indent(std::string_view line) {
  constexpr std::string_view space_and_byte_order_mark = " \t\r\n\xEF\xBB\xBF";
  return line.substr(std::min(line.find_first_not_of(space_and_byte_order_mark), line.size()));
}

void read_one_file(const fs::path& file, std::vector<CaseDocument>& documents) {
  const std::string name = printable(file.string());
  const auto add = [&](const std::string& place, const std::string& source) {
    documents.push_back({file, place, within(place, [&] {
                           if (source.size() > most_case_bytes) {
                             throw UsageError("the case is larger than the limit of 1 MiB");
                           }
                           return std::make_shared<const Json>(parse_json(source));
                         })});
  };
  const bool has_lines = lower_case(file.extension().string()) == ".jsonl";
  const std::string content = read_file(file, has_lines ? most_case_file_bytes : most_case_bytes);
  if (without_indent(content).empty()) throw UsageError(name + ": the file holds no case");
  if (!has_lines) return add(name, content);
  std::istringstream lines(content);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    const std::string_view start = without_indent(line);
    if (!start.empty() && !start.starts_with("//")) add(text("{}:{}", name, number), line);
  }
}

}  // namespace

std::vector<CaseDocument> read_case_documents(const fs::path& path) {
  std::vector<fs::path> files = {path};
  std::error_code error;
  if (fs::is_directory(path, error)) {
    files.clear();
    for (fs::recursive_directory_iterator at(path, error), end; !error && at != end;
         at.increment(error)) {
      const fs::directory_entry& entry = *at;
      std::error_code told_when_read;
      const std::string extension = lower_case(entry.path().extension().string());
      // Editors and archivers leave hidden files beside the real ones.
      if ((extension == ".json" || extension == ".jsonl") && !entry.is_directory(told_when_read) &&
          !entry.path().filename().string().starts_with('.')) {
        files.push_back(entry.path());
      }
    }
    if (error) {
      throw UsageError(text("{}: cannot list it: {}", printable(path.string()), error.message()));
    }
    std::sort(files.begin(), files.end());
  }
  std::vector<CaseDocument> documents;
  for (const fs::path& file : files) read_one_file(file, documents);
  return documents;
}

}  // namespace warpcheck
