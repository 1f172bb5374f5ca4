// A clause that every failing case meets marks off a region in which all cases pass. The clauses
// are found one by one, each for the most passing cases that are still unexplained. That is the
// usual "separate and conquer" way to learn rules, with a beam search for each.
#include "findings/needs/fit.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <set>

#include "support/text.hpp"

namespace warpcheck {
namespace {

constexpr std::size_t most_clauses = 5;
constexpr std::size_t most_terms = 5;
constexpr std::size_t beam_width = 6;

// Of the failing or of the passing cases. A survey ends before it has more.
using CaseSet = std::bitset<1024>;

class CandidateTerms {
 public:
  CandidateTerms(const std::vector<Quantity>& quantities, const Domain& domain,
                 const Observations& seen)
      : quantities_(quantities), domain_(domain) {
    std::set<std::string> fixed_dims;
    for (place_ = 0; place_ < quantities.size(); ++place_) {
      failing_.clear();
      for (const Measures& measures : seen.failing) {
        if (!is_nan(measures[place_])) failing_.insert(measures[place_]);
      }
      // The dims come first. How one that never varies relates to another says nothing new.
      const auto& [kind, name, other] = quantities[place_];
      if (kind == Quantity::dim && failing_.size() == 1) fixed_dims.insert(name);
      const bool is_of_fixed_dim =
          !other.empty() && (fixed_dims.contains(name) || fixed_dims.contains(other));
      if (!failing_.empty() && !is_of_fixed_dim) add_terms();
    }
  }

  // Of two that do equally well, the first wins. So the more usual kinds come first, and of one
  // kind the boldest claim, which is the easiest to refute.
  std::vector<Term> terms;

 private:
  void add(Term::Test test, double number, std::vector<Value> values = {}) {
    terms.push_back({quantities_[place_], place_, test, number, std::move(values)});
  }

  // Terms on values and layouts only ask for something unusual. That a fault needs its values not
  // to vanish, say, is true of every fault.
  void add_terms() {
    const Quantity& quantity = quantities_[place_];
    const TensorSpec* spec = find_named(domain_.signature().tensors, quantity.name);
    switch (quantity.kind) {
      case Quantity::dim:
        return add_those_of_a_dim();
      case Quantity::choice:
        return add_subsets(require_named(domain_.choices, quantity.name, "choice").values);
      case Quantity::difference:
        add(Term::at_least, 1);
        add(Term::at_most, -1);
        add(Term::equal, 0);
        return add(Term::unequal, 0);
      case Quantity::product:
        for (int bits = 8; bits <= 32; ++bits) add(Term::at_least, std::ldexp(1.0, bits) + 1);
        return;
      case Quantity::recipe:
        for (const Recipe recipe : {Recipe::special, Recipe::masked, Recipe::edges, Recipe::offset})
          add(Term::one_of, std::ldexp(1.0, static_cast<int>(recipe)), {name_of(recipe)});
        return;
      case Quantity::peak:
        if (spec->role == Role::output) return;
        for (const double size : {1e1, 1e2, 1e4, 1e8, 1e16, 1e32}) add(Term::at_least, size);
        for (const double size : {1e-1, 1e-2, 1e-4, 1e-8, 1e-16, 1e-32}) add(Term::at_most, size);
        return;
      case Quantity::misalignment:
        for (int bytes = 2; bytes <= 128; bytes *= 2) add(Term::no_multiple, bytes);
        return;
      case Quantity::step:
        return add(Term::at_least, 2);
      case Quantity::span:
        for (int bits = 32; bits >= 28; --bits) add(Term::at_least, std::ldexp(1.0, bits));
        return;
      default:
        return add(Term::at_least, 1);
    }
  }

  void add_those_of_a_dim() {
    add(Term::equal, *failing_.begin());
    // That a tensor must not be empty goes without saying.
    for (const double size : failing_) {
      if (size > 1) add(Term::at_least, size);
    }
    for (int tile = 2; tile <= 4096; tile *= 2) add(Term::no_multiple, tile);
    for (int tile = 4096; tile >= 2; tile /= 2) add(Term::multiple, tile);
    // The largest size that has failed so far says little, so only round limits are offered.
    for (int size = 1; size < 15; ++size) add(Term::at_most, size);
    for (int size = 16; size <= 65536; size *= 2) {
      add(Term::at_most, size - 1);
      add(Term::at_most, size);
    }
  }

  // A fault shows more or less often with a number's size, so only 0 and the default can be
  // special. A default at one end of the values is just the least or the greatest, unless it turns
  // something off, as 1 and -1 do.
  static bool is_special_number(const std::vector<Value>& values, std::size_t i) {
    const double number = std::get<double>(values[i]);
    if (i != 0 || number == 0) return number == 0;
    const auto [least, greatest] = std::ranges::minmax(values);
    return std::abs(number) == 1 || (least < values[i] && values[i] < greatest);
  }

  // Of a few words, every subset. Of many: each one, all but each, and all that have failed.
  void add_subsets(const std::vector<Value>& values) {
    const std::size_t count = std::min<std::size_t>(values.size(), 52);
    const bool is_number = std::holds_alternative<double>(values.front());
    const std::uint64_t all = (std::uint64_t{1} << count) - 1;
    const bool is_few = count <= (is_number ? 2 : 6);
    std::set<std::uint64_t> subsets;
    for (std::uint64_t subset = 1; is_few && subset < all; ++subset) subsets.insert(subset);
    std::uint64_t failed = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t one = std::uint64_t{1} << i;
      if (!is_number || is_special_number(values, i)) subsets.insert({one, all ^ one});
      failed |= failing_.contains(static_cast<double>(i)) ? one : 0;
    }
    // An option, such as a block's size, selects code.
    const Choice& choice = require_named(domain_.choices, quantities_[place_].name, "choice");
    if (!is_number || choice.kind == ChoiceKind::option) subsets.insert(failed);
    for (const std::uint64_t subset : subsets) {
      std::vector<Value> chosen;
      for (std::size_t i = 0; i < count; ++i) {
        if ((subset >> i & 1) != 0) chosen.push_back(values[i]);
      }
      add(Term::one_of, static_cast<double>(subset), chosen);
    }
  }

  const std::vector<Quantity>& quantities_;
  const Domain& domain_;
  std::size_t place_ = 0;
  std::set<double> failing_;  // The values of the quantity at `place_`.
};

template <typename Predicate>
CaseSet those_of(const std::vector<Measures>& cases, const Predicate& predicate) {
  CaseSet set;
  for (std::size_t i = 0; i < std::min(cases.size(), set.size()); ++i) set[i] = predicate(cases[i]);
  return set;
}

// The cases that meet none of some terms.
struct Region {
  std::vector<std::size_t> terms;
  CaseSet failing, passing;
  double score = 0;
};

class ClauseSearch {
 public:
  ClauseSearch(std::vector<Term> terms, const Observations& seen) {
    const auto any = [](const Measures&) { return true; };
    whole_ = {.failing = those_of(seen.failing, any), .passing = those_of(seen.passing, any)};
    for (Term& term : terms) {
      const auto misses = [&](const Measures& measures) { return !term.holds(measures); };
      const Region outside{.failing = those_of(seen.failing, misses),
                           .passing = those_of(seen.passing, misses)};
      if (outside.failing == whole_.failing || outside.passing.none()) continue;
      terms_.push_back(std::move(term));
      outside_.push_back(outside);
    }
  }

  // Empty once no clause is worth its length.
  Clause next() {
    Region best;
    std::vector<Region> beam = {whole_};
    for (std::size_t length = 1; length <= most_terms && !beam.empty(); ++length) {
      std::vector<Region> longer;
      for (const Region& region : beam) extend(region, longer, best);
      beam = std::move(longer);
    }
    whole_.passing &= ~best.passing;
    std::ranges::sort(best.terms);
    Clause clause;
    for (const std::size_t term : best.terms) clause.push_back(terms_[term]);
    return clause;
  }

 private:
  // Each further term can be chosen to fit by chance, so it must explain much more.
  double worth_of(const Region& region) const {
    const auto explained = static_cast<double>(region.passing.count());
    double worth = explained;
    for (const std::size_t term : region.terms) {
      const Quantity::Kind kind = terms_[term].quantity.kind;
      worth *= kind == Quantity::product || kind == Quantity::difference ? 0.55 : 0.65;
    }
    return explained >= 3 * static_cast<double>(region.terms.size()) - 1 ? worth : 0;
  }

  // A term that only one failing case needs is an excuse for that case, and no rule.
  bool needs_each_term(const Region& region) const {
    return region.terms.size() == 1 || std::ranges::all_of(region.terms, [&](std::size_t term) {
             CaseSet alone = whole_.failing;
             for (const std::size_t other : region.terms) {
               if (other != term) alone &= outside_[other].failing;
             }
             return alone.count() >= 2;
           });
  }

  bool goes_with(const Region& region, std::size_t term) const {
    // Where the sizes of two tensors' values matter, so does their product, which no clause states.
    const auto is_peak = [&](std::size_t each) {
      return terms_[each].quantity.kind == Quantity::peak;
    };
    // One size beside other terms would only stand for the shrunk case.
    const auto is_one_size = [&](std::size_t each) {
      const Term& its = terms_[each];
      return its.quantity.kind == Quantity::dim && its.test == Term::equal && its.number > 1;
    };
    return region.terms.empty() || !(is_one_size(term) || is_one_size(region.terms.front()) ||
                                     (is_peak(term) && std::ranges::any_of(region.terms, is_peak)));
  }

  void extend(const Region& region, std::vector<Region>& beam, Region& best) const {
    for (std::size_t term = 0; term < terms_.size(); ++term) {
      Region next{.failing = region.failing & outside_[term].failing,
                  .passing = region.passing & outside_[term].passing};
      if (next.failing == region.failing || !goes_with(region, term)) continue;
      const auto passing = static_cast<double>(next.passing.count());
      if (passing <= best.score) continue;
      next.terms = region.terms;
      next.terms.push_back(term);
      if (next.failing.none()) {
        next.score = worth_of(next);
        if (next.score > best.score && needs_each_term(next)) best = next;
        continue;
      }
      // Many passing cases are left, and a small share of the failing ones.
      const double failing_share =
          static_cast<double>(next.failing.count()) / static_cast<double>(whole_.failing.count());
      next.score = passing * (1 - failing_share);
      keep_among_best(std::move(next), beam);
    }
  }

  // Of regions that differ only in their last term's number, the beam keeps one.
  void keep_among_best(Region region, std::vector<Region>& beam) const {
    const Term& last = terms_[region.terms.back()];
    auto rival = std::ranges::find_if(beam, [&](const Region& other) {
      const Term& others_last = terms_[other.terms.back()];
      return (others_last.place == last.place && others_last.test == last.test &&
              std::equal(other.terms.begin(), other.terms.end() - 1, region.terms.begin())) ||
             (other.failing == region.failing && other.passing == region.passing);
    });
    if (rival == beam.end() && beam.size() < beam_width) return beam.push_back(std::move(region));
    if (rival == beam.end()) rival = std::ranges::min_element(beam, {}, &Region::score);
    if (region.score > rival->score) *rival = std::move(region);
  }

  std::vector<Term> terms_;
  std::vector<Region> outside_;  // Of each term.
  Region whole_;                 // Less the passing cases that have been explained.
};

}  // namespace

Condition fit_condition(const std::vector<Quantity>& quantities, const Domain& domain,
                        const Observations& seen) {
  ClauseSearch search(CandidateTerms(quantities, domain, seen).terms, seen);
  Condition condition;
  for (Clause clause; condition.size() < most_clauses && !(clause = search.next()).empty();)
    condition.push_back(clause);
  return useful_clauses(std::move(condition), seen);
}

Condition useful_clauses(Condition clauses, const Observations& seen) {
  std::erase_if(clauses, [&](const Clause& clause) {
    return std::ranges::any_of(seen.failing,
                               [&](const Measures& measures) { return !holds(clause, measures); });
  });
  std::ranges::stable_sort(clauses, {}, &Clause::size);
  for (std::size_t i = clauses.size(); i-- > 0;) {
    Condition others = clauses;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
    const auto is_only_ruled_out_here = [&](const Measures& measures) {
      return !holds(clauses[i], measures) && all_hold(others, measures);
    };
    if (std::ranges::count_if(seen.passing, is_only_ruled_out_here) < 2) clauses = others;
  }
  // Sizes first, as a case's line has them.
  std::ranges::stable_sort(clauses, {}, [](const Clause& clause) {
    return std::pair(clause.front().place, clause.front().test);
  });
  return clauses;
}

}  // namespace warpcheck
