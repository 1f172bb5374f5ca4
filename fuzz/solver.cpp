#include "fuzz/solver.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>

#include "cases/search/edit.hpp"
#include "cases/structure.hpp"

namespace warpcheck {
namespace {

// An integer of the case that a subject sees.
struct Field {
  std::int64_t value;
  std::function<Case(std::int64_t)> changed_to;
  int weight;
  std::int64_t least = 0;
};

// An attribute that counts something, such as an optimiser's step.
void add_counts(const Domain& domain, const Case& c, std::vector<Field>& fields) {
  for (const Choice& choice : domain.choices) {
    if (!takes_any_count(choice)) continue;
    const auto changed = [&](std::int64_t count) {
      return with_choice(domain, c, choice.name, static_cast<double>(count));
    };
    const double count = std::get<double>(c.choices.at(choice.name));
    if (std::abs(count) <= most_elements) fields.push_back({std::llround(count), changed, 6});
  }
}

// Each index, offset or label of the structured inputs that are short enough to list.
void add_indices(const Domain& domain, const Case& c, std::vector<Field>& fields) {
  for (const TensorSpec* spec : domain.signature().tensors_of(c)) {
    if (!spec->is_structured() || spec->kind == TensorKind::mask ||
        !c.tensors.at(spec->name).file.empty() || count_elements(*spec, c) > most_listed) {
      continue;
    }
    const auto numbers = std::make_shared<const WholeNumbers>(whole_numbers_of(*spec, c));
    // A few stand for all, so that they do not crowd the sizes out.
    const std::size_t stride = (numbers->size() + 7) / 8;
    for (std::size_t i = 0; i < numbers->size(); i += stride) {
      const auto changed = [&c, spec, numbers, i](std::int64_t value) {
        Case other = c;
        (other.tensors.at(spec->name).structure.listed = *numbers)[i] = value;
        return other;
      };
      fields.push_back({(*numbers)[i], changed, 3});
    }
  }
}

std::vector<Field> fields_of(const Domain& domain, const Case& c) {
  std::vector<Field> fields;
  for (const auto& dim : c.dims) {
    fields.push_back({dim.second,
                      [&](std::int64_t size) { return with_dim(domain, c, dim.first, size); }, 8,
                      1});
  }
  for (const Layout& layout : domain.layouts(c)) {
    const auto changed = [&c, layout](const auto& change) {
      return [&c, layout, change](std::int64_t value) {
        Case other = c;
        change(other.tensors.at(layout.name()).placement, layout, value);
        return other;
      };
    };
    const auto set_pitch = [](Placement& placement, const Layout& old, std::int64_t pitch) {
      placement.pad += pitch - old.pitch;
    };
    const auto set_misalignment = [](Placement& placement, const Layout& old, std::int64_t bytes) {
      placement.guard = Guard::front;
      placement.offset = bytes % 256 / size_of(old.dtype);
    };
    const TensorDomain& allowed = domain.tensor(layout.name());
    if (layout.rank >= 2 && allowed.layout != LayoutFreedom::dense)
      fields.push_back(
          {layout.pitch, changed(set_pitch), 2, layout.pitch - layout.tensor->placement.pad});
    if (layout.rank >= 1) fields.push_back({layout.misalignment, changed(set_misalignment), 1});
  }
  add_counts(domain, c, fields);
  add_indices(domain, c, fields);
  return fields;
}

// New values for a field, with their weights.
using Candidates = std::vector<std::pair<std::int64_t, int>>;

// Each way in which `seen` may follow from a field's value, with the value that gives `wanted`.
void add_candidates(Dice& dice, std::int64_t value, std::int64_t seen, std::int64_t wanted,
                    Candidates& candidates) {
  const auto add = [&](std::int64_t result, int weight) {
    candidates.emplace_back(result, weight);
  };
  const std::int64_t shifted = value + wanted - seen;
  // Small numbers agree by chance. A sum with a constant fits anything.
  add(shifted, seen != value ? 4 : value > 2 ? 48 : 12);
  if (seen < 0 || wanted < 0) return;
  if (value > 0 && seen > value && seen % value == 0) {
    const std::int64_t factor = seen / value;
    add((wanted + dice.between(0, 1) * (factor - 1)) / factor, value > 2 ? 12 : 2);
  }
  for (std::int64_t tile = 2; tile <= value && tile <= 1024; tile *= 2) {
    if (seen > 0 && (value / tile == seen || (value + tile - 1) / tile == seen))
      add(value + (wanted - seen) * tile, 4);
  }
  // A remainder. Steps of a likely modulus keep it, and give other conditions another chance.
  std::vector<std::int64_t> moduli;
  for (std::int64_t modulus = std::max(seen, wanted) + 1;
       modulus <= std::min<std::int64_t>(value, 1024); ++modulus) {
    if (value % modulus == seen) moduli.push_back(modulus);
  }
  // A value below its modulus says nothing of that, so a larger one comes first.
  if (moduli.empty()) return add(value + 2 * dice.of_any_magnitude(128), seen == value ? 12 : 0);
  add(shifted, 6);
  add(shifted + dice.one_of(moduli) * dice.of_any_magnitude(16), 6);
}

// The line through the last guess and this case, which settles any linear relation.
void add_secant(const Guess& last, std::int64_t value, std::int64_t gap, std::int64_t beyond,
                Candidates& candidates) {
  const std::int64_t rise = gap - static_cast<std::int64_t>(last.aim.b - last.aim.a);
  const std::int64_t run = value - last.old_value;
  if (rise == 0 || run == 0) return;
  const double step = -1.0 * (gap + beyond) * run / rise;
  if (std::abs(step) > most_elements) return;
  candidates.emplace_back(
      value + static_cast<std::int64_t>(step > 0 ? std::ceil(step) : std::floor(step)),
      rise % run == 0 ? 64 : 8);
}

std::optional<Guess> guess_sizes(Dice& dice, const Domain& domain, const Case& c,
                                 const Comparison& comparison, const Grains& grains,
                                 const Guess* last) {
  if (std::max(std::abs(comparison.a), std::abs(comparison.b)) > most_elements) return std::nullopt;
  const auto a = static_cast<std::int64_t>(comparison.a);
  const auto b = static_cast<std::int64_t>(comparison.b);
  // A threshold must be passed, and not only met.
  const std::int64_t beyond = dice.percent(70) ? 0 : a < b ? 1 : -1;
  const std::vector<Field> fields = fields_of(domain, c);
  std::vector<std::pair<std::pair<std::size_t, std::int64_t>, int>> options;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (last != nullptr && last->field != i) continue;
    const Field& field = fields[i];
    Candidates candidates;
    add_candidates(dice, field.value, a, b + beyond, candidates);
    add_candidates(dice, field.value, b, a - beyond, candidates);
    if (last != nullptr) add_secant(*last, field.value, b - a, beyond, candidates);
    const std::int64_t grain = i < grains.size() ? grains[i] : 0;
    if (grain > 1 && std::abs(b - a) < 1 << 20) {
      // It may count in such steps. Any other size would not get this far.
      for (const int sign : {1, -1})
        candidates.emplace_back(field.value + sign * grain * (b - a + beyond), 16);
      for (auto& [value, weight] : candidates) {
        if (dice.percent(75)) value += (field.value - value) % grain;
      }
    }
    for (const auto& [value, weight] : candidates) {
      if (weight > 0 && value >= field.least && value <= most_elements && value != field.value)
        options.push_back({{i, value}, weight * field.weight});
    }
  }
  if (options.empty()) return std::nullopt;
  const auto [field, value] = dice.weighted(options);
  return Guess{fields[field].changed_to(value), comparison, field, fields[field].value,
               last != nullptr ? last->follow_ups + 1 : 0};
}

// Values close to `middle`. A threshold is often of a maximum or of all values, which then have to
// lie on one side of it.
Values values_near(Dice& dice, double middle, double reach) {
  const std::int64_t side = dice.between(-1, 1);
  return {.recipe = Recipe::uniform,
          .low = middle - (side <= 0 ? reach : 0),
          .high = middle + (side >= 0 ? reach : 0)};
}

// For a comparison of integers that are the elements of a tensor.
std::optional<Case> guess_codes(Dice& dice, const Domain& domain, Case c, double wanted) {
  std::vector<const TensorSpec*> drawn = domain.signature().tensors_of(c);
  std::erase_if(drawn, [&](const TensorSpec* spec) {
    return !spec->has_recipe() || !is_whole(spec->dtype_in(c));
  });
  if (drawn.empty()) return std::nullopt;
  const double reach = std::ldexp(std::abs(wanted), -static_cast<int>(dice.between(2, 10)));
  // A compiler may have turned `<=` into `<`, so the limit is known only to within one.
  const double middle = wanted - static_cast<double>(dice.between(0, 1));
  c.tensors.at(dice.one_of(drawn)->name).values = values_near(dice, middle, std::max(reach, 1.0));
  return c;
}

std::optional<Case> guess_values(Dice& dice, const Domain& domain, Case c, double seen,
                                 double wanted) {
  std::vector<const TensorSpec*> drawn = domain.signature().tensors_of(c);
  std::erase_if(drawn, [](const TensorSpec* spec) { return !spec->has_recipe(); });
  if (drawn.empty() || !is_finite(seen) || !is_finite(wanted)) return std::nullopt;
  Values& values =
      c.tensors.at((dice.percent(50) ? drawn.front() : dice.one_of(drawn))->name).values;
  const double spread = std::ldexp(1.0, -static_cast<int>(dice.between(6, 24)));
  if (seen == 0 || wanted == 0 || dice.percent(40)) {
    // It is an element, or an element's magnitude.
    const double middle = dice.percent(75) ? wanted : -wanted;
    values = values_near(dice, middle, std::abs(wanted == 0 ? seen : wanted) * spread);
    return c;
  }
  // It grows with some power of the elements, or of an attribute.
  const double power =
      dice.weighted<double>({{1, 6}, {0.5, 3}, {1.0 / 3, 1}, {-1, 2}, {-0.5, 1}, {-2, 1}});
  const double factor = std::pow(std::abs(wanted / seen), power) *
                        (1 + spread / 64 * static_cast<double>(dice.between(-2, 2)));
  const Choice choice = domain.choices.empty() ? Choice{} : dice.one_of(domain.choices);
  if (!choice.ranges.empty() && !takes_any_count(choice) && dice.percent(30)) {
    Value& attribute = c.choices.at(choice.name);
    attribute = static_cast<double>(static_cast<float>(std::get<double>(attribute) * factor));
  } else {
    values.scale *= (seen < 0) == (wanted < 0) ? factor : -factor;
  }
  return c;
}

}  // namespace

bool takes_any_count(const Choice& choice) {
  return !choice.ranges.empty() && std::ranges::all_of(choice.values, [](const Value& value) {
    const double* number = std::get_if<double>(&value);
    return number != nullptr && *number == std::floor(*number);
  });
}

std::optional<Guess> guess_case_for(Dice& dice, const Domain& domain, const Case& c,
                                    const Comparison& comparison, const Grains& grains) {
  double a = comparison.a;
  double b = comparison.b;
  if (comparison.bytes != 0) {
    // Two such numbers are more likely the bits of floats than sizes.
    const bool are_floats = comparison.bytes == 4 && std::min(std::abs(a), std::abs(b)) > 0x1p26;
    if (!are_floats && dice.percent(50)) {
      if (const std::optional<Case> other = guess_codes(dice, domain, c, dice.percent(80) ? a : b))
        return Guess{*other, comparison};
    }
    if (!are_floats) return guess_sizes(dice, domain, c, comparison, grains, nullptr);
    a = reinterpret_bits<float>(static_cast<std::int32_t>(a));
    b = reinterpret_bits<float>(static_cast<std::int32_t>(b));
  }
  // Compilers put an integer constant first, and a real one last.
  if (dice.percent(comparison.bytes != 0 ? 80 : 20)) std::swap(a, b);
  const std::optional<Case> other = guess_values(dice, domain, c, a, b);
  return other ? std::optional(Guess{*other, comparison}) : std::nullopt;
}

std::optional<Guess> follow_up(Dice& dice, const Domain& domain, const Guess& last,
                               const Comparison& now, const Grains& grains) {
  const bool has_moved = now.a != last.aim.a || now.b != last.aim.b;
  if (!last.field || !has_moved || now.distance == 0 || last.follow_ups >= 3) return std::nullopt;
  return guess_sizes(dice, domain, last.c, now, grains, &last);
}

}  // namespace warpcheck
