#include "cases/dry_run.hpp"

#include <algorithm>
#include <atomic>
#include <deque>

#include "cases/binding.hpp"
#include "cases/requirements.hpp"
#include "cases/structure.hpp"
#include "oracles/array/engine/engine.hpp"
#include "support/text.hpp"

namespace warpcheck {
namespace {

OracleStudy run_without_data(const LoadedOperation& operation, Case c) {
  const Signature& signature = operation.signature;
  const auto is_met = [&](const Expression& requirement) { return requirement.holds(c); };
  const auto is_too_small = [&](const auto& dim) { return c.dims.at(dim.name) < dim.least; };
  // A search asks about cases that it has yet to reject, and a reference may raise on those.
  if (std::ranges::any_of(signature.dims, is_too_small) || !signature.allows_choices(c) ||
      !std::ranges::all_of(signature.requirements, is_met)) {
    return {.work = infinity};
  }
  signature.complete_tensors(c);
  repair_structures(signature, c);
  for (auto& entry : c.tensors) entry.second.placement = {};
  std::vector<const TensorSpec*> specs = signature.tensors_of(c);
  std::erase_if(specs, [](const TensorSpec* spec) { return spec->inferred_dtype != nullptr; });
  std::vector<Layout> layouts;
  layouts.reserve(specs.size());
  for (const TensorSpec* spec : specs) {
    const std::optional<Layout> layout = try_layout_of(*spec, c, 1);
    if (!layout) return {.work = infinity};
    layouts.push_back(*layout);
  }
  Binding binding(c, layouts, {});
  const auto structured_values = [&](const std::string& name) {
    const auto spec = std::ranges::find(specs, name, &TensorSpec::name);
    return (*spec)->is_structured() ? whole_numbers_of(**spec, c) : WholeNumbers();
  };
  OracleStudy study;
  if (!study_over_arrays(*operation.abi, binding.call, structured_values, study))
    throw UsageError(text("the oracle of {} failed: {}", operation.name, binding.said["reason"]));
  return study;
}

// A reference in Python takes a millisecond, and each of a case's steps asks about it again.
class RememberedRuns {
 public:
  explicit RememberedRuns(const LoadedOperation& operation) : operation_(&operation) {}

  // Shapes do not depend on the values of structured inputs, but the cost may.
  const OracleStudy& of(const Case& c, bool is_for_shapes) const {
    thread_local std::deque<Run> runs;
    Key key{number_, c.dims, c.choices};
    NameMap<Structure> structures;
    for (const auto& [name, tensor] : c.tensors) {
      if (tensor.structure != Structure{}) structures[name] = tensor.structure;
    }
    const std::uint64_t seed = structures.empty() ? 0 : c.seed;
    for (const Run& run : runs) {
      if (run.key == key && (is_for_shapes || (run.structures == structures && run.seed == seed)))
        return run.study;
    }
    OracleStudy study = run_without_data(*operation_, c);
    if (runs.size() == 32) runs.pop_back();
    return runs.emplace_front(Run{std::move(key), std::move(structures), seed, std::move(study)})
        .study;
  }

 private:
  using Key = std::tuple<std::uint64_t, decltype(Case::dims), decltype(Case::choices)>;
  struct Run {
    Key key;
    NameMap<Structure> structures;
    std::uint64_t seed;
    OracleStudy study;
  };

  static inline std::atomic<std::uint64_t> operations_seen = 0;

  const LoadedOperation* operation_;
  std::uint64_t number_ = ++operations_seen;  // A later operation may have this one's address.
};

// `example` is what the oracle declared for the case `primes`.
TensorSpec spec_of(const DeclaredTensor& example, const Case& primes, const RememberedRuns& runs) {
  const auto declared_in = [=](const Case& c) -> std::optional<DeclaredTensor> {
    const OracleStudy& study = runs.of(c, true);
    if (study.work == infinity) return std::nullopt;
    const DeclaredTensor* found = find_named(study.declared, example.name);
    if (found == nullptr || found->shape.size() != example.shape.size()) {
      throw UsageError(
          text("the reference of {} gives {} in one case, and {} in another. Make each kind of "
               "result an operation of its own, or give all one rank, as with .flatten()",
               c.operation, text("{} with rank {}", example.name, example.shape.size()),
               found == nullptr ? "none" : text("rank {}", found->shape.size())));
    }
    return *found;
  };
  TensorSpec spec{
      .name = example.name,
      .role = example.is_written ? Role::output : Role::input,
      .inferred_dtype = [=](const Case& c) { return declared_in(c).value_or(example).dtype; }};
  for (std::size_t axis = 0; axis < example.shape.size(); ++axis) {
    const auto read = [=](const Case& c) -> std::optional<Value> {
      const std::optional<DeclaredTensor> declared = declared_in(c);
      return declared ? std::optional<Value>(static_cast<double>(declared->shape[axis]))
                      : std::nullopt;
    };
    const std::string name = text("axis {} of {}", axis, example.name);
    Axis& added = spec.shape.emplace_back();
    added.extent = {
        .kind = Expression::variable,
        .named = std::make_shared<Variable>(Variable{name, Variable::choice, 0.0, read}),
        .source = name};
    // Only reports and the recipes' zeros go by this guess.
    for (const auto& [dim, size] : primes.dims) {
      if (size == example.shape[axis]) added.dim = dim;
    }
  }
  return spec;
}

void add_declared(const OracleStudy& study, const Case& primes, const RememberedRuns& runs,
                  Signature& signature) {
  for (const DeclaredTensor& declared : study.declared) {
    if (TensorSpec* input = find_named(signature.tensors, declared.name)) {
      if (input->is_structured())
        throw UsageError(input->name + " is written, so it cannot be an index, offsets or a mask");
      input->role = Role::in_out;
    } else {
      signature.tensors.push_back(spec_of(declared, primes, runs));
    }
  }
  if (std::ranges::none_of(signature.tensors, &TensorSpec::is_written))
    throw UsageError("it returns no tensor, and changes none");
}

bool choose_from(const Domain& domain, std::size_t next, Case& c) {
  if (next == domain.choices.size())
    return domain.allows_choices(c) && meet_requirements(domain, c);
  return std::ranges::any_of(domain.choices[next].values, [&](const Value& value) {
    c.choices[domain.choices[next].name] = value;
    return choose_from(domain, next + 1, c);
  });
}

// Each dim has a prime of its own, as far as the requirements allow. The length of a sum then says
// which dims it runs over.
std::optional<Case> case_of_primes(const LoadedOperation& operation) {
  constexpr std::int64_t primes[] = {5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61};
  const Domain domain(operation.signature, {});
  Case c{.operation = operation.name};
  for (const DimDomain& dim : domain.dims) {
    const std::int64_t wanted = primes[c.dims.size() % std::size(primes)];
    c.dims[dim.name] = dim.at_least(wanted).value_or(dim.nearest(wanted));
  }
  return choose_from(domain, 0, c) ? std::optional(c) : std::nullopt;
}

// The dims whose sizes multiply to a length, the longest first.
std::vector<std::string> dims_of_length(std::int64_t length, const Case& c) {
  std::vector<std::pair<std::string, std::int64_t>> sizes(c.dims.begin(), c.dims.end());
  std::ranges::stable_sort(sizes, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<std::string> dims;
  for (const auto& [dim, size] : sizes) {
    if (size <= 1 || length == 0 || length % size != 0) continue;
    dims.push_back(dim);
    length /= size;
  }
  return dims;
}

// Nothing if no dim changes its length.
std::optional<SumSpec> sum_for(const StudiedSum& studied, const Signature& signature,
                               const Case& c) {
  SumSpec sum{.dims = dims_of_length(studied.length, c), .can_be_exact = studied.can_be_exact};
  // Zeros in an input that does not vary along the sum would not make it shorter.
  const auto is_summed = [&](const Axis& axis) {
    return std::ranges::count(sum.dims, axis.dim) != 0;
  };
  for (const TensorSpec* spec : signature.tensors_of(c)) {
    if (studied.factors.contains(spec->name) && std::ranges::any_of(spec->shape, is_summed))
      sum.factors.push_back(spec->name);
  }
  return sum.dims.empty() ? std::nullopt : std::optional(sum);
}

}  // namespace

void study_if_over_arrays(LoadedOperation& operation) {
  if (!operation.uses_arrays) return;
  Signature& signature = operation.signature;
  const RememberedRuns runs(operation);
  signature.dry_run = [=](const Case& c) { return runs.of(c, false); };
  const std::optional<Case> c = case_of_primes(operation);
  if (!c) return;  // Each of its subjects is told that its domain is empty.
  const OracleStudy study = signature.dry_run(*c);
  if (signature.infers_tensors) add_declared(study, *c, runs, signature);
  if (!signature.states_degree) signature.degree = std::max(study.degree, 1);
  signature.narrowed_degree = study.narrowed_degree;
  for (const std::int64_t length : study.tiled_lengths) {
    for (const std::string& dim : dims_of_length(length, *c)) signature.tiled_dims.insert(dim);
  }
  if (!signature.sums.empty()) return;
  for (const StudiedSum& studied : study.sums) {
    const std::optional<SumSpec> sum = sum_for(studied, signature, *c);
    if (sum && std::ranges::count(signature.sums, *sum) == 0) signature.sums.push_back(*sum);
  }
}

}  // namespace warpcheck
