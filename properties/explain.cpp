// Finds which parameters of a shrunk case matter, by changing one at a time. It claims only what
// its probes showed.
#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "core/text.hpp"
#include "properties/clock.hpp"
#include "properties/draw.hpp"
#include "properties/investigation.hpp"
#include "properties/shrink.hpp"

namespace warpcheck {
namespace {

using Probes = std::map<std::int64_t, bool>;  // Whether each size fails.

std::string list_in_words(std::vector<std::string> names) {
  if (names.size() < 2) return join(names);
  const std::string last = names.back();
  names.pop_back();
  return join(names) + " and " + last;
}

// The sizes just above, and the next odd multiple of each power of two.
std::vector<std::int64_t> sizes_to_probe(std::int64_t size) {
  std::vector<std::int64_t> sizes = {size + 1, 2 * size, size + 2, 2 * size + 1, size + 3};
  for (std::int64_t tile = 2; tile <= 1024; tile *= 2)
    sizes.push_back(((size / tile + 1) | 1) * tile);
  return sizes;
}

// A rule that fits every probe from the failing size upwards, or nothing if all of them fail.
std::optional<std::string> rule_for(const std::string& dim, std::int64_t size,
                                    const Probes& probes) {
  const auto fits = [&](const auto& fails_at) {
    return std::all_of(probes.begin(), probes.end(),
                       [&](const auto& probe) { return probe.second == fails_at(probe.first); });
  };
  if (fits([](std::int64_t) { return true; })) return std::nullopt;
  if (fits([&](std::int64_t at) { return at == size; })) return text("{} = {}", dim, size);
  for (std::int64_t tile = 2; tile <= 1024; tile *= 2) {
    if (fits([&](std::int64_t at) { return at % tile != 0; }))
      return text("{} % {} != 0", dim, tile);
    if (fits([&](std::int64_t at) { return at % tile == size % tile; })) {
      return text("{} % {} == {}", dim, tile, size % tile);
    }
  }
  std::int64_t last_failing = size;
  std::vector<std::string> passing;
  for (const auto& [at, fails] : probes) {
    if (fails) last_failing = at;
    if (!fails && passing.size() < 3) passing.push_back(text("{}", at));
  }
  if (fits([&](std::int64_t at) { return at <= last_failing; }))
    return text("{} < {}", dim, passing.front());
  return text("certain {} (not {})", dim, join(passing));
}

class Explainer {
 public:
  Explainer(const Investigation& investigation, Finding& finding, double seconds)
      : with_(investigation),
        domain_(investigation.subject.domain),
        finding_(finding),
        c_(finding.c),
        seconds_(seconds) {}

  void run() {
    explain_placements();
    explain_values();
    try_model_sizes();
    for (const Choice& choice : domain_.choices) explain_choice(choice);
    for (const DimDomain& dim : domain_.dims) explain_dim(dim);
    std::vector<std::string>& needs = finding_.needs = dim_needs_;
    needs.insert(needs.end(), other_needs_.begin(), other_needs_.end());
    if (!irrelevant_.empty()) {
      needs.push_back(list_in_words(irrelevant_) +
                      (irrelevant_.size() == 1 ? " does not matter" : " do not matter"));
    }
  }

 private:
  // Nothing where the case is outside the domain, or time is up.
  std::optional<bool> fails(Case other) {
    if (is_late()) return std::nullopt;
    try {
      align_pads(domain_, other);
      if (with_.subject.why_unsupported(other, with_.supervisor.device())) return std::nullopt;
    } catch (const UsageError&) {
      return std::nullopt;
    }
    if (!finding_.after.empty()) with_.supervisor.restart();
    return with_.fails_alike(finding_, other);
  }

  // A fault that needs a rare value may miss it under one seed.
  std::optional<bool> ever_fails(Case other) {
    std::optional<bool> result = fails(other);
    for (int seed = 1; seed <= 4 && result == false && !finding_.outcome.pattern.empty(); ++seed) {
      other.seed = c_.seed + seed;
      result = fails(other);
    }
    return result;
  }

  bool is_late() const { return watch_.seconds() > seconds_; }

  void explain_dim(const DimDomain& dim) {
    const std::int64_t size = c_.dims.at(dim.name);
    const double work =
        work_of(domain_.signature(), c_) / static_cast<double>(std::max<std::int64_t>(size, 1));
    const double most_work = std::max(0x1p20, 3 * work * static_cast<double>(size));
    Probes probes = {{size, true}};
    for (const std::int64_t wanted : sizes_to_probe(size)) {
      const std::int64_t other = dim.at_least(wanted).value_or(size);
      if (probes.contains(other) || work * static_cast<double>(other) > most_work) continue;
      if (const auto result = ever_fails(with_dim(domain_, c_, dim.name, other)))
        probes[other] = *result;
    }
    const std::int64_t below = size > 1 ? dim.at_most(size - 1).value_or(0) : 0;
    const bool has_threshold = below > 0 && fails(with_dim(domain_, c_, dim.name, below)) == false;
    if (is_late() || probes.size() == 1) return;
    const std::optional<std::string> rule = rule_for(dim.name, size, probes);
    // A remainder may be all that keeps the size below from failing.
    const bool is_first_of_rule = rule && (rule->find(" = ") != std::string::npos ||
                                           rule->ends_with(text("% {} == 0", size)));
    if (has_threshold && !is_first_of_rule) dim_needs_.push_back(text("{} >= {}", dim.name, size));
    if (rule) dim_needs_.push_back(*rule);
    if (!rule && !has_threshold) irrelevant_.push_back(dim.name);
  }

  void explain_choice(const Choice& choice) {
    if (domain_.leaders.contains(choice.name)) return;
    std::vector<std::string> failing;
    int tried = 0;
    int passing = 0;
    for (const Value& value : choice.values) {
      const bool is_own = value == c_.choices.at(choice.name);
      const std::optional<bool> result =
          is_own ? true : ever_fails(with_choice(domain_, c_, choice.name, value));
      if (result == true) failing.push_back(to_text(value));
      tried += result && !is_own ? 1 : 0;
      passing += result == false ? 1 : 0;
    }
    if (is_late() || tried == 0) return;
    if (passing == 0) return irrelevant_.push_back(choice.name);
    other_needs_.push_back(text("{} = {}", choice.name, join(failing, " or ")));
  }

  void explain_placements() {
    bool all_plain = true;
    for (const Layout& layout : domain_.layouts(c_)) {
      const Placement& placement = layout.tensor->placement;
      if (placement == Placement{}) continue;
      all_plain = false;
      Case plain = c_;
      plain.tensors.at(layout.name()).placement = {};
      if (fails(plain) != false) continue;
      std::vector<std::string> traits;
      if (placement.offset != 0)
        traits.push_back(text("{} bytes off a 256-byte boundary", layout.misalignment));
      if (placement.guard == Guard::back) traits.emplace_back("at the end of its memory");
      if (!placement.order.empty()) traits.emplace_back("not row-major");
      if (placement.broadcast != 0) traits.emplace_back("broadcast");
      if (layout.span() >= large_span && layout.stored() < large_span) {
        traits.push_back(
            text("spanning 2^{} elements", exponent_of(static_cast<double>(layout.span()))));
      } else if (placement.pad != 0 || placement.step != 1) {
        traits.emplace_back(placement.step != 1 ? "with gaps between its elements"
                                                : "with padded rows");
      }
      other_needs_.push_back(layout.name() + " " + list_in_words(traits));
    }
    if (all_plain) irrelevant_.emplace_back("layout");
  }

  Case with_ordinary_values(Case other, const std::string& only = "") const {
    for (const TensorSpec* spec : domain_.signature().tensors_of(other)) {
      if (!spec->is_drawn() || (!only.empty() && spec->name != only)) continue;
      TensorCase& tensor = other.tensors.at(spec->name);
      tensor.file.clear();
      tensor.values = spec->kind == TensorKind::scale
                          ? Values{.recipe = Recipe::positive, .low = 0.5, .high = 1}
                          : domain_.signature().values_for(*spec, Recipe::uniform, other);
    }
    return other;
  }

  void explain_values() {
    if (ever_fails(with_ordinary_values(c_)) != false) return;
    for (const TensorSpec* spec : domain_.signature().tensors_of(c_)) {
      const Values& values = c_.tensors.at(spec->name).values;
      const bool is_plain = values.scale == 1 && values.recipe <= Recipe::uniform;
      if (!spec->is_drawn() || is_plain ||
          ever_fails(with_ordinary_values(c_, spec->name)) != false)
        continue;
      other_needs_.push_back(
          values.scale == 1
              ? text("{} values in {}", name_of(values.recipe), spec->name)
              : text("{} near {:.2g}", spec->name, std::copysign(peak_of(values), values.scale)));
    }
  }

  // A batch and a width as models have them, as large as the target runs quickly.
  void try_model_sizes() {
    const bool on_gpu = with_.supervisor.setup.target == WARPCHECK_TARGET_CUDA;
    const std::size_t count = domain_.dims.size();
    for (const std::int64_t width : {4096, 768}) {
      Case model = c_;
      for (std::size_t i = 0; i < count; ++i) {
        const std::int64_t wanted = count > 3 ? (on_gpu ? 16 : 8) + (width == 768 ? -2 : 0)
                                    : i == 0 && count > 1             ? (on_gpu ? 2048 : 16)
                                    : i == 1 && count == 3 && !on_gpu ? 256
                                                                      : width;
        const DimDomain& dim = domain_.dims[i];
        model.dims.at(dim.name) = dim.at_least(wanted).value_or(dim.at_most(wanted).value_or(0));
      }
      for (auto& [name, tensor] : model.tensors) tensor.placement = {};
      model = with_ordinary_values(model);
      // A kernel may only be slow there.
      const std::optional<bool> result = finding_.outcome.timed_out ? std::nullopt : fails(model);
      finding_.tried_model_sizes = finding_.tried_model_sizes || result.has_value();
      if (result != true) continue;
      finding_.at_model_size = describe(model, domain_);
      return;
    }
  }

  const Investigation& with_;
  const Domain& domain_;
  Finding& finding_;
  const Case c_;
  const double seconds_;
  const Stopwatch watch_;
  std::vector<std::string> dim_needs_, other_needs_, irrelevant_;
};

}  // namespace

void explain(const Investigation& investigation, Finding& finding, double seconds) {
  Explainer(investigation, finding, seconds).run();
}

}  // namespace warpcheck
