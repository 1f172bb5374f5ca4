#include "cases/search/generator.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "cases/search/draw.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace warpcheck {
namespace {

// A domain's rules are met by construction, but a subject's `accepts` can only be asked, and may
// refuse most cases. Past this many, the case counts as unsupported.
constexpr std::uint64_t most_attempts = 300;

ShapeStyle draw_style(Dice& dice) {
  using Style = ShapeStyle;
  return {
      dice.weighted<Style::Proportions>(
          {{Style::free, 42}, {Style::balanced, 28}, {Style::skinny, 30}}),
      dice.weighted<Style::Sizes>({{Style::any, 52}, {Style::tiles, 18}, {Style::vectors, 30}})};
}

ShapeBudget draw_budget(Dice& dice, WarpcheckTarget target, const ShapeStyle& style,
                        std::int64_t pair) {
  // As powers of two of the elements, with their weights.
  using Tiers = std::vector<std::pair<int, int>>;
  const bool on_gpu = target == WARPCHECK_TARGET_CUDA;
  Tiers tiers = !on_gpu ? Tiers{{7, 260}, {10, 350}, {13, 280}, {16, 90}, {18, 19}, {20, 1}}
                : style.proportions == ShapeStyle::skinny
                    ? Tiers{{10, 100}, {14, 120}, {18, 180}, {22, 595}, {25, 5}}
                    : Tiers{{10, 270}, {14, 310}, {18, 280}, {22, 120}, {25, 20}};
  // The first cases are small, so that a plain fault is found on one that is quick to shrink.
  tiers.resize(std::min<std::size_t>(tiers.size(), 1 + pair / 8));
  const double elements = std::ldexp(1.0, dice.weighted(tiers));
  // Simple kernels take one very long dim in one thread or block, so that is rare.
  return {elements, elements * (on_gpu ? 512 : 16), std::int64_t{1} << (dice.percent(3) ? 20 : 17)};
}

// The first choice is kept while the others are drawn again, so that each of its values is as
// likely as another, however many combinations it has.
void draw_choices(Dice& dice, const Domain& domain, Case& c) {
  for (int draws = 0; draws == 0 || !domain.allows_choices(c); ++draws) {
    for (const Choice& choice : domain.choices) {
      if (&choice == &domain.choices.front() && draws % 128 != 0) continue;
      const bool is_number = std::holds_alternative<double>(choice.values.front());
      const bool takes_default =
          choice.kind == ChoiceKind::attribute && dice.percent(is_number ? 40 : 20);
      c.choices[choice.name] = takes_default ? choice.values.front() : dice.one_of(choice.values);
    }
    for (const auto& [follower, leader] : domain.leaders) c.choices[follower] = c.choices[leader];
  }
}

// A case past 2^31 elements costs as much as a thousand others, so they come on a schedule: early
// in a run, and then seldom. Returns the number of elements to pass, or 0.
double huge_size_due(std::int64_t index) {
  const std::int64_t phase = index % 8192;
  return phase == 300 ? 0x1p31 : phase == 601 ? 0x1p32 : 0;
}

// A GPU takes as long to map a case's huge strides as to run forty small cases. They look for one
// kind of fault, an offset that wraps, so a long search has fewer once it is past a default one.
bool draws_huge_strides(Dice& dice, WarpcheckTarget target, std::int64_t pair) {
  const bool is_due = target != WARPCHECK_TARGET_CUDA || pair < 2048 || pair % 8 == 0;
  return dice.percent(4) && is_due;
}

struct LongDim {
  const DimDomain* dim;
  std::int64_t size;
};

// Each dim is made long on a schedule, since chance would seldom do that among several: early
// in every 1,024 cases at the grid's limit, and later, since that costs more, as a vocabulary.
std::optional<LongDim> long_dim_due(const Domain& domain, std::int64_t pair) {
  for (const auto& [start, size] : {std::pair(80, grid_limit_size), {320, vocabulary_size}}) {
    const std::int64_t phase = pair % 512 - start;
    if (phase >= 0 && phase % 16 == 0 && phase / 16 < std::ssize(domain.dims))
      return LongDim{&domain.dims[phase / 16], size};
  }
  return std::nullopt;
}

// Among the many dims of an oracle over Array, chance seldom makes a sum so long that a kernel
// splits it. So after the first cases, one pair in eight has such a sum in its dense case.
std::optional<LongDim> long_sum_due(const Domain& domain, std::int64_t pair) {
  const std::vector<SumSpec>& sums = domain.signature().sums;
  if (!domain.signature().dry_run || sums.empty() || pair < 32 || pair % 8 != 4)
    return std::nullopt;
  const std::string& name = sums[pair / 8 % sums.size()].dims.front();
  return LongDim{&require_named(domain.dims, name, "dim"), 8192};
}

// Some choices hold a dim at 1, so they are drawn again until it can be long.
void draw_long_shape(Dice& dice, const Domain& domain, const LongDim& due, Case& c) {
  const std::string& name = due.dim->name;
  for (int draw = 0; draw < 16; ++draw) {
    draw_choices(dice, domain, c);
    draw_long_dims(dice, domain, name, due.size, c);
    Case fitted = c;
    if (fit_dims_to_requirements(domain, fitted) && 2 * fitted.dims.at(name) >= c.dims.at(name))
      return;
  }
}

double bytes_of(const Signature& signature, const Case& c) {
  double bytes = 0;
  for (const TensorSpec* spec : signature.tensors_of(c)) {
    bytes += count_elements(*spec, c) * size_of(spec->dtype_in(c)) *
             (spec->role == Role::in_out ? 2 : 1);
  }
  return bytes;
}

// Of several draws, the one that takes the least memory.
void draw_huge_shape(Dice& dice, const Domain& domain, double elements, Case& c) {
  double fewest = infinity;
  for (int draw = 0; draw < 8; ++draw) {
    Case candidate = c;
    draw_choices(dice, domain, candidate);
    draw_huge_dims(dice, domain, {elements, elements * 16, 1 << 20}, candidate);
    const bool is_huge = largest_tensor(domain.signature(), candidate) > elements;
    const double bytes = bytes_of(domain.signature(), candidate) * (is_huge ? 1 : 0x1p60);
    if (bytes >= fewest) continue;
    fewest = bytes;
    c = candidate;
  }
}

// Only a tensor with 2 to 64 rows can get huge strides. Many dims that are drawn freely multiply to
// more than that, so here three of them are a few, and the others as small as they can be.
void draw_few_rows(Dice& dice, const Domain& domain, Case& c) {
  std::vector<DimDomain> dims = domain.dims;
  dice.shuffle(dims);
  for (std::size_t i = 0; i < dims.size(); ++i)
    c.dims.at(dims[i].name) = dims[i].nearest(i < 3 ? dice.between(2, 4) : 1);
}

}  // namespace

Domain narrowed(const LoadedSubject& subject, const std::vector<Setting>& settings,
                bool without_large) {
  Domain domain = subject.domain;
  domain.allows_large = domain.allows_large && !without_large;
  const std::vector<std::string> names = domain.narrowable_names();
  for (const auto& setting : settings) {
    if (std::find(names.begin(), names.end(), setting.name) == names.end()) continue;
    within(printable(text("--set {}={}", setting.name, setting.values)),
           [&] { domain.narrow(setting.name, setting.values); });
  }
  return domain;
}

Generator::Generator(const LoadedSubject& subject, Domain domain, const WarpcheckDevice& device,
                     std::uint64_t seed)
    : subject_(&subject), domain_(std::move(domain)), device_(device), seed_(seed) {}

Case Generator::at(std::int64_t index) const {
  const std::int64_t place_in_run = domain_.compiled.empty() ? 0 : index % cases_per_specialisation;
  Case first = draw(domain_, index - place_in_run);
  if (place_in_run == 0) return first;
  return draw(domain_.specialised_as(first), index);
}

Case Generator::draw(const Domain& domain, std::int64_t index) const {
  for (std::uint64_t attempts = 0;; ++attempts) {
    Case c = attempt(domain, index, attempts);
    if (attempts == most_attempts || !subject_->why_unsupported(c, device_)) return c;
  }
}

Case Generator::attempt(const Domain& domain, std::int64_t index, std::uint64_t attempts) const {
  const auto dice_for = [&](std::uint64_t number, std::uint64_t purpose) {
    return Dice(
        rc::Random({seed_, hash_of(subject_->operation->name), number, 2 * attempts + purpose}));
  };
  Dice shared = dice_for(index / 2, 0);
  Dice own = dice_for(index, 1);
  Case c{
      .operation = subject_->operation->name, .subject = subject_->name, .seed = own.bits() >> 32};

  // An oracle over Array holds 40 bytes for each element of an output, which rules those out.
  const bool is_over_arrays = subject_->operation->uses_arrays;
  const double huge = domain.allows_large && !is_over_arrays &&
                              device_.target == WARPCHECK_TARGET_CUDA && attempts < 8
                          ? huge_size_due(index)
                          : 0;
  const bool stretches =
      huge == 0 && domain.allows_large && draws_huge_strides(shared, device_.target, index / 2);
  const ShapeStyle style = draw_style(shared);
  if (huge != 0) {
    draw_huge_shape(own, domain, huge, c);
  } else if (const auto due = (index % 2 == 0 ? long_dim_due : long_sum_due)(domain, index / 2);
             due && attempts < 8) {
    draw_long_shape(shared, domain, *due, c);
  } else {
    draw_choices(shared, domain, c);
    const ShapeBudget few_rows{domain.dims.size() == 1 ? 32.0 : 512.0, 4096, 128};
    (is_over_arrays ? draw_dims_by_cost : draw_dims)(
        shared, domain,
        stretches ? few_rows : draw_budget(shared, device_.target, style, index / 2), style, c);
  }
  if (stretches && domain.dims.size() > 3) draw_few_rows(shared, domain, c);
  const bool is_inside = fit_dims_to_requirements(domain, c);
  domain.signature().complete_tensors(c);
  if (!is_inside) return c;  // These choices leave no sizes, so the next attempt takes others.
  draw_values(own, domain, index % 2 == 0, c);
  if (huge != 0) return c;
  draw_placements(own, domain, own.percent(style.sizes == ShapeStyle::any ? 25 : 50), c);
  if (stretches) stretch_strides(own, domain, c);
  return c;
}

}  // namespace warpcheck
