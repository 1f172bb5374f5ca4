#include "findings/causes/exhibit.hpp"

#include "cases/case_json.hpp"

namespace warpcheck {

std::vector<double> numbers_of(const std::vector<std::uint64_t>& elements, Dtype dtype) {
  std::vector<double> numbers(elements.size());
  for (std::size_t i = 0; i < elements.size(); ++i) numbers[i] = number_of(elements[i], dtype);
  return numbers;
}

std::optional<Exhibit> Exhibit::of(const Investigation& investigation, const Case& c,
                                   const std::string& output,
                                   const std::optional<Contract>& contract) {
  const RunOptions options{
      .properties = bit_of(Property::accuracy), .contract = contract, .keeps = RunOptions::outputs};
  const Outcome outcome =
      investigation.supervisor
          .run(investigation.subject,
               Attempt{.c = c, .options = investigation.accepted.going_past(c, options)})
          .last;
  const Snapshot& snapshot = outcome.snapshot;
  if (!std::holds_alternative<OutsideBounds>(outcome.failure.evidence) ||
      outcome.failure.tensor != output || !snapshot.bounds.contains(output)) {
    return std::nullopt;
  }
  Exhibit exhibit;
  exhibit.with_ = &investigation;
  exhibit.c = c;
  exhibit.output = output;
  for (const auto& [name, elements] : snapshot.inputs)
    exhibit.inputs[name] = numbers_of(elements, exhibit.layout_of(name).dtype);
  const Dtype dtype = exhibit.layout_of(output).dtype;
  exhibit.got = numbers_of(snapshot.outputs.at(output), dtype);
  exhibit.bounds = snapshot.bounds.at(output);
  exhibit.rounding = {contract.value_or(investigation.declared_contract(c)), dtype};
  return exhibit;
}

Layout Exhibit::layout_of(const std::string& tensor) const {
  const std::vector<Layout> all = layouts();
  return *std::ranges::find(all, tensor, &Layout::name);
}

const Bounds& Exhibit::bounds_of(const Case& other, const NameMap<double>& attributes) const {
  // An oracle may read an output, such as the scale that a quantiser chose. With no launch that
  // holds poison, and the bounds then mean nothing. The exhibit's own case shows whether they do.
  static const Bounds none;
  const auto are_alike = [](const WarpcheckBound& a, const WarpcheckBound& b) {
    return a.value == b.value || (is_nan(a.value) && is_nan(b.value)) ||
           std::abs(a.value - b.value) <= std::abs(b.error);
  };
  if (!std::ranges::equal(unlaunched_bounds_of(c, {}), bounds, are_alike)) return none;
  return unlaunched_bounds_of(other, attributes);
}

const Bounds& Exhibit::unlaunched_bounds_of(const Case& other,
                                            const NameMap<double>& attributes) const {
  const auto [entry, is_new] =
      other_bounds_.try_emplace({case_to_text(other, domain()), attributes});
  if (is_new) {
    const Attempt attempt{.c = other,
                          .options = {.contract = with_->declared_contract(c),
                                      .keeps = RunOptions::bounds,
                                      .attributes = attributes}};
    entry->second = with_->supervisor.run(with_->subject, attempt).last.snapshot.bounds[output];
    if (entry->second.size() != got.size()) entry->second.clear();
  }
  return entry->second;
}

// A small effect must be matched within the bounds. But the subject may also round more often than
// the predicted bounds allow, so a large effect may be matched roughly.
std::optional<int> Exhibit::explained_by(const Bounds& predicted) const {
  if (predicted.empty()) return std::nullopt;
  int exactly = 0;
  int roughly = 0;
  bool is_exact = true;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const Allowed allowed = rounding.allowed(predicted[i]);
    if (allowed.anything) continue;
    const Format& format = rounding.format;
    const double slack = 4 * std::abs(predicted[i].error) + format.smallest() +
                         4 * format.unit_roundoff() * std::abs(allowed.expected);
    if (!allowed.admits(got[i])) {
      if (!(std::abs(got[i] - allowed.expected) <= slack)) return std::nullopt;
      is_exact = false;
    }
    if (!is_wrong(i)) continue;
    // Zero, NaN and infinity come of too many mistakes to point to one.
    const bool is_telling = is_finite(got[i]) && got[i] != 0;
    exactly += is_telling ? 1 : 0;
    roughly += is_telling && std::abs(got[i] - bounds[i].value) > 8 * slack ? 1 : 0;
  }
  if (is_exact) return exactly;
  return roughly > 0 ? std::optional(roughly) : std::nullopt;
}

}  // namespace warpcheck
