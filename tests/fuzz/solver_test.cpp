// From a comparison, the solver proposes cases that meet it, wherever the compared value came from.
#include "fuzz/solver.hpp"

#include <cmath>

#include "cases/case_json.hpp"
#include "cases/structure.hpp"
#include "tests/harness.hpp"

namespace warpcheck::harness_test {
namespace {

// Two hundred guesses for a case of a needle.
std::vector<Case> guesses_for(const std::string& needle, const std::string& line,
                              const Comparison& comparison) {
  const Catalog catalog(host, {plugin("needles")});
  const LoadedSubject& subject = catalog.subject("zoo_needle_blind_" + needle);
  const Case c = case_from_text(line, subject);
  Dice dice(rc::Random(1));
  std::vector<Case> cases;
  for (int i = 0; i < 200; ++i) {
    if (const auto guess = guess_case_for(dice, subject.domain, c, comparison, {}))
      cases.push_back(guess->c);
  }
  return cases;
}

TEST(Solver, MovesACountAndKeepsItWhole) {
  const std::string line = R"({"op": "adamw", "dims": {"N": 5}, "attrs": {"step": 100}})";
  const auto step_of = [](const Case& c) { return std::get<double>(c.choices.at("step")); };
  const auto for_integers = guesses_for("adamw", line, {.a = 24, .b = 100, .bytes = 8});
  EXPECT_GT(std::ranges::count(for_integers, 24.0, step_of), 0);
  for (const Case& c : guesses_for("adamw", line, {.a = 0.7, .b = 0.9}))
    EXPECT_EQ(step_of(c), std::floor(step_of(c)));
}

TEST(Solver, MovesAnIndex) {
  const auto cases = guesses_for("cross_entropy", R"({"op": "cross_entropy_forward",
      "dims": {"N": 2, "V": 5000}, "tensors": {"labels": {"values": [7, 1111]}}})",
                                 {.a = 1200, .b = 1111, .bytes = 8});
  EXPECT_TRUE(std::ranges::any_of(cases, [](const Case& c) {
    return c.tensors.at("labels").structure.listed == WholeNumbers{7, 1200};
  }));
}

TEST(Solver, PutsAllOfATensorJustBelowALimit) {
  const auto has_all_just_below = [](const std::vector<Case>& cases, double limit) {
    return std::ranges::any_of(cases, [&](const Case& c) {
      const Values& values = c.tensors.at("x").values;
      return values.scale == 1 && values.low > 0.97 * limit && values.high <= limit;
    });
  };
  EXPECT_TRUE(has_all_just_below(
      guesses_for("softmax", R"({"op": "softmax_forward", "dims": {"N": 1, "H": 32}})",
                  {.a = 1, .b = 86}),
      86));
  EXPECT_TRUE(has_all_just_below(
      guesses_for("prefix_sum",
                  R"({"op": "prefix_sum", "dims": {"N": 1, "H": 64}, "dtypes": {"x": "i32"}})",
                  {.a = 2114, .b = 3, .bytes = 4}),
      2114));
}

}  // namespace
}  // namespace warpcheck::harness_test
