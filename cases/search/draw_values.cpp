#include <algorithm>
#include <cmath>

#include "cases/search/draw.hpp"
#include "core/elements.hpp"

namespace warpcheck {
namespace {

// How far a case's scales stray from 1.
enum class Spread {
  ordinary,
  safe,  // No intermediate overflows fp32.
  whole  // From the dtype's subnormals to its largest value.
};

Recipe draw_recipe(Dice& dice, const Domain& domain, bool sharp) {
  using Weights = std::vector<std::pair<Recipe, int>>;
  Weights weights =
      sharp ? Weights{{Recipe::exact, 3}, {Recipe::sparse, 2}}
            : Weights{{Recipe::uniform, 6},  {Recipe::normal, 4},   {Recipe::integers, 2},
                      {Recipe::positive, 4}, {Recipe::constant, 2}, {Recipe::offset, 3},
                      {Recipe::wide, 3},     {Recipe::outlier, 3},  {Recipe::edges, 3},
                      {Recipe::special, 3},  {Recipe::ramp, 2}};
  std::erase_if(weights, [&](const auto& entry) {
    return std::find(domain.recipes.begin(), domain.recipes.end(), entry.first) ==
           domain.recipes.end();
  });
  return weights.empty() ? dice.one_of(domain.recipes) : dice.weighted(weights);
}

bool draws_mask(Dice& dice, const Domain& domain, const TensorSpec& spec) {
  return spec.kind == TensorKind::logits && !is_finite(domain.tensor(spec.name).magnitude) &&
         std::count(domain.recipes.begin(), domain.recipes.end(), Recipe::masked) != 0 &&
         dice.percent(40);
}

// A zero is a term like any other in a sum of exponentials, so only masks can make that sum short.
void thin_by_masks(Dice& dice, const Case& c, const TensorSpec& spec, Values& values) {
  const auto length =
      static_cast<std::int64_t>(spec.shape.empty() ? 1 : spec.shape.back().extent.number_in(c));
  const std::int64_t kept = dice.percent(50) ? 4 : 64;
  for (std::int64_t left = length; left > kept; left /= 2) values.density /= 2;
}

Values draw_scale_tensor(Dice& dice, bool sharp) {
  const int reach = dice.weighted<int>({{0, 15}, {4, 55}, {12, 20}, {40, 10}});
  const double sign = dice.percent(25) ? -1 : 1;
  const double scale = sign * std::ldexp(1.0, static_cast<int>(dice.between(-reach, reach)));
  if (sharp || reach == 0) return {.recipe = Recipe::constant, .scale = scale, .low = 1, .high = 1};
  return {.recipe = Recipe::positive, .scale = scale, .low = 0.5, .high = 1};
}

// f64 gets the scales of f32, within which no product leaves the range of a bound's own doubles.
Format drawn_format(Dtype dtype) { return format_of(dtype == Dtype::f64 ? Dtype::f32 : dtype); }

// For integers, 4-bit floats and exponents. They have few values, or none that are small, so a
// scale would only push most of them to one end. Instead the range is the dtype's, or a part of it.
Values draw_codes(Dice& dice, const Signature& signature, const TensorSpec& spec, bool sharp,
                  Recipe common_recipe, const Case& c) {
  const Dtype dtype = spec.dtype_in(c);
  if (dtype == Dtype::e8m0) {
    const int reach = dice.weighted<int>({{1, 3}, {4, 4}, {20, 2}, {128, 1}});
    // The last code is NaN, which a kernel that shifts it into a float's exponent reads as
    // infinity.
    if (common_recipe == Recipe::special)
      return {.recipe = Recipe::special, .low = 0.5, .high = 4, .density = 0.25};
    return {.recipe = Recipe::wide, .low = power_of_two(-reach), .high = power_of_two(reach)};
  }
  if (sharp)
    return signature.values_for(spec, dice.percent(60) ? Recipe::exact : Recipe::sparse, c);
  const double largest = std::min(format_of(dtype).largest, 0x1p52);
  // Only large codes of one sign, in every factor, fill an accumulator.
  if (common_recipe == Recipe::positive || common_recipe == Recipe::offset)
    return {.recipe = Recipe::uniform, .low = largest * 0.75, .high = largest + 0.5};
  const double reach =
      dice.percent(60)
          ? largest
          : static_cast<double>(dice.of_any_magnitude(static_cast<std::int64_t>(largest)));
  // A range of twice the width saturates half of its values, which puts them at the ends.
  return {
      .recipe = dice.weighted<Recipe>(
          {{Recipe::uniform, 5}, {Recipe::normal, 2}, {Recipe::ramp, 1}, {Recipe::constant, 1}}),
      .scale = dice.percent(20) ? 2.0 : 1.0,
      .low = has_negatives(dtype) ? -reach - 1.5 : 0,
      .high = reach + 0.5};
}

Structure draw_structure(Dice& dice) {
  return {dice.weighted<Pattern>({{Pattern::even, 2},
                                  {Pattern::random, 6},
                                  {Pattern::ends, 2},
                                  {Pattern::repeated, 2},
                                  {Pattern::tiles, 3},
                                  {Pattern::sorted, 2}})};
}

void vary(Dice& dice, const Case& c, const TensorSpec& spec, Values& values) {
  if (values.recipe == Recipe::exact && dice.percent(35)) values.low = 1;
  if (values.recipe == Recipe::special) {
    values.payloads = true;
    // From half of the values down to about one in the tensor, so that not every sum is NaN.
    const auto elements =
        static_cast<std::int64_t>(std::clamp(count_elements(spec, c), 2.0, 0x1p30));
    values.density =
        0.5 / static_cast<double>(std::bit_floor<std::uint64_t>(dice.of_any_magnitude(elements)));
  }
  if (values.recipe == Recipe::ramp && dice.percent(50)) values.low = 0;
  if (values.recipe == Recipe::offset && dice.percent(50)) {
    // As far from 0 as leaves the values some bits to differ in.
    const int bits = std::min(drawn_format(spec.dtype_in(c)).precision - 3, 12);
    values.low = std::ldexp(1.0, bits) - 1;
    values.high = values.low + 2;
  }
}

// A kernel cuts a long axis into parts, and merges their results with code of its own. That meets a
// NaN or an infinity alone only if there is about one along the axis. Returns that density, or 0.
double draw_lone_specials(Dice& dice, const Domain& domain, const Case& c) {
  std::int64_t longest = 0;
  for (const DimDomain& dim : domain.dims) longest = std::max(longest, c.dims.at(dim.name));
  const bool is_drawn = longest >= 2048 &&
                        std::ranges::count(domain.recipes, Recipe::special) != 0 &&
                        dice.percent(25);
  return is_drawn ? 2 / static_cast<double>(std::bit_floor<std::uint64_t>(longest)) : 0;
}

// A real FP8 tensor has been scaled to reach its format's largest value.
bool draws_full_fp8(Dice& dice, const Signature& signature, const Case& c) {
  const auto is_drawn_fp8 = [&](const TensorSpec* spec) {
    return spec->has_recipe() && is_fp8(spec->dtype_in(c));
  };
  return std::ranges::any_of(signature.tensors_of(c), is_drawn_fp8) && dice.percent(20);
}

// `share`, from 0 to 1024, is the place among the exponents that the spread allows.
void set_scale(Spread spread, std::int64_t share, const Format& format, const Signature& signature,
               int degree, Values& values) {
  // fp32 reaches 2^127, and a sum of 2^26 terms must fit too.
  const int safe = 100 / degree;
  if (values.recipe == Recipe::edges) {
    if (spread == Spread::whole || degree == 1) return;
    values.high = std::ldexp(1.0, safe);
    values.low = 1 / values.high;
    return;
  }
  const int peak = exponent_of(peak_of(values)) + 1;
  int most = exponent_of(format.largest) + 1 - peak;
  int least = format.min_exponent - format.precision + 2 - peak;
  if (spread != Spread::whole) {
    const int reach = spread == Spread::ordinary ? 4 : safe;
    most = std::min({most, reach, safe - peak});
    least = std::max(format.min_exponent, -reach);
    // An intermediate that may be rounded to the inputs' dtype must fit that, with a short sum, and
    // must not vanish in it.
    if (const int narrowed = signature.narrowed_degree; narrowed > 1) {
      most = std::min(most, (exponent_of(format.largest) - 5) / narrowed - peak);
      least = std::max(least, (format.min_exponent + 5) / narrowed - peak);
    }
  }
  const auto exponent = static_cast<int>(least + ((most - least + 1) * share >> 10));
  values.scale = std::ldexp(1.0, std::min(exponent, most));
}

}  // namespace

void draw_values(Dice& dice, const Domain& domain, bool sharp, Case& c) {
  const Signature& signature = domain.signature();
  // An attribute may choose a formula of a higher degree than the usual one.
  const int degree = signature.dry_run && !signature.states_degree
                         ? std::max(signature.degree, signature.dry_run(c).degree)
                         : signature.degree;
  const auto spread =
      dice.weighted<Spread>({{Spread::ordinary, 60}, {Spread::safe, 30}, {Spread::whole, 10}});
  const auto draw_share = [&]() -> std::int64_t {
    if (spread != Spread::whole || dice.percent(40)) return dice.between(0, 1023);
    return dice.percent(50) ? dice.between(0, 100) : dice.between(960, 1023);
  };
  const double lone_specials = sharp ? 0 : draw_lone_specials(dice, domain, c);
  const bool has_full_fp8 = draws_full_fp8(dice, signature, c);
  const Recipe common_recipe =
      lone_specials > 0 ? Recipe::special : draw_recipe(dice, domain, sharp);
  const bool mixes_recipes = !sharp && dice.percent(40);
  const std::int64_t common_share = draw_share();
  const bool mixes_scales = dice.percent(50);
  const bool is_unscaled = spread == Spread::ordinary && dice.percent(50);

  for (const TensorSpec* spec : signature.tensors_of(c)) {
    if (spec->is_structured()) c.tensors.at(spec->name).structure = draw_structure(dice);
    if (!spec->has_recipe()) continue;
    Values& values = c.tensors.at(spec->name).values;
    const double limit = domain.tensor(spec->name).magnitude;
    const Dtype dtype = spec->dtype_in(c);
    if (!is_common_float(dtype) && dtype != Dtype::f64) {
      values = draw_codes(dice, signature, *spec, sharp, common_recipe, c);
    } else if (spec->kind == TensorKind::scale) {
      values = draw_scale_tensor(dice, sharp);
    } else {
      Recipe recipe = mixes_recipes ? draw_recipe(dice, domain, sharp) : common_recipe;
      if (recipe == Recipe::special && is_finite(limit)) recipe = Recipe::outlier;
      if (draws_mask(dice, domain, *spec)) recipe = Recipe::masked;
      values = signature.values_for(*spec, recipe, c);
      if (recipe == Recipe::masked && sharp) thin_by_masks(dice, c, *spec, values);
      vary(dice, c, *spec, values);
      if (recipe == Recipe::special && lone_specials > 0) values.density = lone_specials;
      // In the whole range some tensors stay ordinary, so that results stay in range too.
      const Spread own =
          spread == Spread::whole && mixes_scales && dice.percent(50) ? Spread::ordinary : spread;
      const std::int64_t share = mixes_scales ? draw_share() : common_share;
      if (recipe != Recipe::patterns && has_full_fp8 && is_fp8(dtype)) {
        set_scale(Spread::whole, 1023, format_of(dtype), signature, degree, values);
      } else if (recipe != Recipe::patterns && (!is_unscaled || recipe == Recipe::edges)) {
        set_scale(own, share, drawn_format(dtype), signature, degree, values);
      }
    }
    if (values.recipe == Recipe::edges) {
      values.high = std::min(values.high, limit);
      values.low = std::min(values.low, values.high);
    }
    while (peak_of(values) > limit && values.scale != 0) values.scale /= 2;
  }
  if (signature.dry_run) draw_scores(dice, domain, c);
}

}  // namespace warpcheck
