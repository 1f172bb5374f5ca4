#include "fuzz/solver.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "properties/shrink.hpp"

namespace warpcheck {
namespace {

// An integer of the case that a subject sees.
struct Field {
  std::int64_t value;
  std::function<Case(std::int64_t)> changed_to;
  int weight;
};

std::vector<Field> fields_of(const Domain& domain, const Case& c) {
  std::vector<Field> fields;
  for (const auto& dim : c.dims) {
    fields.push_back(
        {dim.second, [&](std::int64_t size) { return with_dim(domain, c, dim.first, size); }, 8});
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
      fields.push_back({layout.pitch, changed(set_pitch), 2});
    if (layout.rank >= 1) fields.push_back({layout.misalignment, changed(set_misalignment), 1});
  }
  return fields;
}

using Guesses = std::vector<std::pair<std::pair<const Field*, std::int64_t>, int>>;

// Each way in which `seen` may follow from the field, with the value that would give `wanted`.
void add_guesses(Dice& dice, const Field& field, std::int64_t seen, std::int64_t wanted,
                 Guesses& guesses) {
  const std::int64_t value = field.value;
  const auto add = [&](std::int64_t result, int weight) {
    if (result < 0 || result > most_elements || result == value) return;
    guesses.push_back({{&field, result}, weight * field.weight});
  };
  const std::int64_t shifted = value + wanted - seen;
  // Small numbers agree by chance. A sum with a constant fits anything.
  add(shifted, seen != value ? 2 : value > 2 ? 48 : 12);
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
  if (moduli.empty()) return;
  add(shifted, 6);
  add(shifted + dice.one_of(moduli) * dice.of_any_magnitude(64), 6);
}

std::optional<Case> guess_sizes(Dice& dice, const Domain& domain, const Case& c,
                                const Comparison& comparison) {
  if (std::max(std::abs(comparison.a), std::abs(comparison.b)) > most_elements) return std::nullopt;
  const auto a = static_cast<std::int64_t>(comparison.a);
  const auto b = static_cast<std::int64_t>(comparison.b);
  // A threshold must be passed, and not only met.
  const std::int64_t beyond = dice.percent(65) ? 0 : a < b ? 1 : -1;
  const std::vector<Field> fields = fields_of(domain, c);
  Guesses guesses;
  for (const Field& field : fields) {
    add_guesses(dice, field, a, b + beyond, guesses);
    add_guesses(dice, field, b, a - beyond, guesses);
  }
  if (guesses.empty()) return std::nullopt;
  const auto [field, value] = dice.weighted(guesses);
  return field->changed_to(value);
}

std::optional<Case> guess_values(Dice& dice, const Domain& domain, Case c, double seen,
                                 double wanted) {
  std::vector<const TensorSpec*> drawn = domain.signature().tensors_of(c);
  std::erase_if(drawn, [](const TensorSpec* spec) { return !spec->is_drawn(); });
  if (drawn.empty() || !is_finite(seen) || !is_finite(wanted)) return std::nullopt;
  Values& values =
      c.tensors.at((dice.percent(50) ? drawn.front() : dice.one_of(drawn))->name).values;
  const double spread = std::ldexp(1.0, -static_cast<int>(dice.between(6, 24)));
  if (seen == 0 || wanted == 0 || dice.percent(40)) {
    // It is an element, or an element's magnitude.
    const double middle = dice.percent(75) ? wanted : -wanted;
    const double reach = wanted == 0 ? std::abs(seen) * spread : std::abs(wanted) * spread;
    values = {.recipe = Recipe::uniform, .low = middle - reach, .high = middle + reach};
    return c;
  }
  // It grows with some power of the elements, or of an attribute.
  const double power =
      dice.weighted<double>({{1, 6}, {0.5, 3}, {1.0 / 3, 1}, {-1, 2}, {-0.5, 1}, {-2, 1}});
  const double factor = std::pow(std::abs(wanted / seen), power) *
                        (1 + spread / 64 * static_cast<double>(dice.between(-2, 2)));
  const Choice choice = domain.choices.empty() ? Choice{} : dice.one_of(domain.choices);
  if (!choice.ranges.empty() && dice.percent(30)) {
    Value& attribute = c.choices.at(choice.name);
    attribute = static_cast<double>(static_cast<float>(std::get<double>(attribute) * factor));
  } else {
    values.scale *= (seen < 0) == (wanted < 0) ? factor : -factor;
  }
  return c;
}

}  // namespace

std::optional<Case> guess_case_for(Dice& dice, const Domain& domain, const Case& c,
                                   const Comparison& comparison) {
  double a = comparison.a;
  double b = comparison.b;
  if (comparison.bytes != 0) {
    // Two such numbers are more likely the bits of floats than sizes.
    const bool are_floats = comparison.bytes == 4 && std::min(std::abs(a), std::abs(b)) > 0x1p26;
    if (!are_floats) return guess_sizes(dice, domain, c, comparison);
    a = reinterpret_bits<float>(static_cast<std::int32_t>(a));
    b = reinterpret_bits<float>(static_cast<std::int32_t>(b));
  }
  // Compilers put an integer constant first, and a real one last.
  if (dice.percent(comparison.bytes != 0 ? 80 : 20)) std::swap(a, b);
  return guess_values(dice, domain, c, a, b);
}

}  // namespace warpcheck
