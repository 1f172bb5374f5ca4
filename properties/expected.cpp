#include "properties/expected.hpp"

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace warpcheck {

Expectations::Expectations(std::vector<Expected> expected, const Domain& domain)
    : entries_(std::move(expected)) {
  for (const Expected& entry : entries_) filters_.emplace_back(entry.when, domain);
}

std::optional<std::size_t> Expectations::find(const Case& c, const Outcome& outcome) const {
  for (std::size_t i = 0; outcome.failed() && i < entries_.size(); ++i) {
    const Expected& entry = entries_[i];
    if (entry.property == outcome.property &&
        (entry.tensor.empty() || entry.tensor == outcome.tensor) && holds(i, c)) {
      return i;
    }
  }
  return std::nullopt;
}

bool Expectations::count(const Case& c, Outcome& outcome, ExpectedCounts& counts) const {
  if (outcome.verdict == Verdict::passed) {
    for (std::size_t i = 0; i < entries_.size(); ++i) counts.met[i] += holds(i, c) ? 1 : 0;
  }
  const std::optional<std::size_t> entry = find(c, outcome);
  if (!entry) return false;
  ++counts.met[*entry];
  ++counts.failed[*entry];
  if (!entries_[*entry].reason.empty()) outcome.verdict = Verdict::accepted;
  return true;
}

bool Expectations::count(const Case& c, Outcome& outcome) {
  ExpectedCounts counts{};
  const bool is_expected = count(c, outcome, counts);
  add(counts);
  return is_expected;
}

void Expectations::add(const ExpectedCounts& counts) {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    entries_[i].met += counts.met[i];
    entries_[i].failed += counts.failed[i];
  }
}

AcceptedFile::AcceptedFile() {
  if (const char* path = std::getenv("WARPCHECK_ACCEPT")) path_ = path;
}

std::vector<Expected> AcceptedFile::entries_for(const LoadedSubject& subject) const {
  if (path_.empty()) return {};
  if (!content_) content_ = read_file(path_, 16 << 20);
  return within(printable(path_.string()), [&] {
    const Json json = parse_json(*content_);
    std::vector<Expected> entries;
    int number = 0;
    for (const Json& item : as_array(json, "a file of accepted findings")) {
      within(text("entry {}", ++number), [&] {
        require_keys(item, "it", {"subject", "property", "tensor", "when", "reason"});
        const auto word = [&](const char* key) { return as_string(required(item, key), key); };
        const Expected entry{static_cast<Property>(require_index(
                                 property_names, lower_case(word("property")), "property")),
                             item.contains("when") ? word("when") : "", word("reason"),
                             item.contains("tensor") ? word("tensor") : ""};
        if (entry.reason.empty()) throw UsageError("its reason is empty");
        if (word("subject") != subject.name) return;
        if (!entry.tensor.empty())
          require_named(subject.operation->signature.tensors, entry.tensor, "tensor");
        const CaseFilter is_valid(entry.when, subject.domain);
        entries.push_back(entry);
      });
    }
    if (entries.size() > most_accepted) {
      throw UsageError(
          text("{} has more than the limit of {} entries", printable(subject.name), most_accepted));
    }
    return entries;
  });
}

}  // namespace warpcheck
