// What a finding says of its fault is true, also where a few probes would suggest something else.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "cases/case_json.hpp"
#include "cases/contract.hpp"
#include "cases/scopes.hpp"
#include "reports/case_words.hpp"
#include "support/text.hpp"
#include "tests/harness.hpp"

namespace warpcheck::harness_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class Misleading {
 public:
  explicit Misleading(WarpcheckTarget target = host, const char* kernels = "misleading")
      : supervisor({.target = target, .plugins = {plugin(kernels)}}, 0) {}

  // Counts of cases end each step, and never the time.
  ExplanationWords explain(const std::string& subject, const std::vector<Setting>& settings = {}) {
    CommonOptions common = scratch_options();
    common.shrink_seconds = 600;
    result = check(supervisor, common, {.subjects = {subject}, .seed = 1, .settings = settings})
                 .subjects.at(0);
    return explanation_of(result);
  }

  SubjectResult profiled(const std::string& subject) {
    CommonOptions common = scratch_options();
    common.shrink_seconds = 0;
    return profile(supervisor, common, {.subjects = {subject}, .cases = 150, .seed = 1})
        .subjects.at(0);
  }

  FailureWords words_on(const std::string& subject, const std::string& members) {
    const LoadedSubject& loaded = supervisor.catalog.subject(subject);
    const Case c = case_from_text(text(R"({{"op": "cast", {}}})", members), loaded);
    return words_of(
        supervisor.run(loaded, Attempt{.c = c, .options = {.details = true}}).last.failure);
  }

  Supervisor supervisor;
  SubjectResult result;
};

void names_a_remainder_and_its_cause(WarpcheckTarget target) {
  Misleading kernels(target);
  const ExplanationWords words = kernels.explain("drops_tail", {{"N", "1..16"}, {"H", "1..4096"}});
  EXPECT_THAT(words.needs, ElementsAre("H % 4 != 0"));
  EXPECT_EQ(words.domain_rule, R"(subject.domain.multiple_of("H", 4);)");
  EXPECT_THAT(words.cause, HasSubstr("without the last terms of its sum over H"));
  EXPECT_THAT(words.passes_at_model_sizes, HasSubstr("H=768..4096"));
  EXPECT_EQ(describe_inputs(kernels.result.findings.at(0).c, kernels.result.subject->domain),
            "x = [1]; gamma = [1]");
}

void tells_what_became_of_poison(WarpcheckTarget target) {
  Misleading kernels(target);
  std::set<std::string> of_old_values;
  // The seed decides which poison comes first.
  for (int seed = 1; seed <= 6; ++seed) {
    const std::string members = text(R"("dims": {{"N": 1}}, "seed": {})", seed);
    EXPECT_EQ(kernels.words_on("skips_last", members).pattern, "1 of 1 wrong in y, never written");
    EXPECT_EQ(kernels.words_on("writes_poison", members).pattern,
              "1 of 1 wrong in y, too large in magnitude");
    of_old_values.insert(kernels.words_on("adds_old_value", members).pattern);
  }
  EXPECT_THAT(of_old_values, ElementsAre("1 of 1 wrong in y, made from poison",
                                         "1 of 1 wrong in y, too large in magnitude"));
}

void names_the_limit_of_a_launch(WarpcheckTarget target) {
  for (const auto& [limit, size, kernel, words] :
       {std::tuple("shared", 12289, "stage_in_shared",
                   "asks for 49156 bytes of dynamic shared memory, and the limit is 49152"),
        std::tuple("grid", 65536, "block_for_each", "has grid.y = 65536, and the limit is 65535"),
        std::tuple("block", 1025, "thread_for_each",
                   "has block.x = 1025, and the limit is 1024")}) {
    const std::string members =
        text(R"("dims": {{"N": {}}}, "options": {{"limit": "{}"}})", size, limit);
    EXPECT_THAT(Misleading(target).words_on("passes_a_limit", members).message,
                testing::AllOf(HasSubstr(kernel), HasSubstr(words)));
  }
}

const bool explanations_added = before_listing([] {
  add_on_both_targets("Explanation", "NamesARemainderAndItsCause", names_a_remainder_and_its_cause);
  add_on_both_targets("Explanation", "TellsWhatBecameOfPoison", tells_what_became_of_poison);
  add_on_both_targets("Explanation", "NamesTheLimitOfALaunch", names_the_limit_of_a_launch);
});

TEST(Needs, NamesEveryDimThatMustBeAMultiple) {
  Misleading kernels;
  const ExplanationWords words = kernels.explain("whole_tiles");
  EXPECT_THAT(words.needs, ElementsAre("M % 4 != 0 or K % 8 != 0 or N % 4 != 0"));
  EXPECT_EQ(words.domain_rule,
            R"(subject.domain.multiple_of("M", 4).multiple_of("K", 8).multiple_of("N", 4);)");
  EXPECT_TRUE(
      read_condition(words.when.value_or("?"), whole_case_scope(kernels.result.subject->domain))
          .holds(kernels.result.findings.at(0).c));
}

TEST(Needs, InventsNoRuleForAFaultAtEverySize) {
  const ExplanationWords words = Misleading().explain("doubles");
  EXPECT_THAT(words.needs, IsEmpty());
  EXPECT_EQ(words.domain_rule, "");
  EXPECT_EQ(words.cause, "");
  EXPECT_THAT(words.at_model_size, HasSubstr("H=768"));
}

TEST(Needs, NamesASharpLimit) {
  const ExplanationWords words = Misleading().explain("passes_a_limit", {{"limit", "block"}});
  EXPECT_THAT(words.needs, ElementsAre("N >= 1025"));
  EXPECT_EQ(words.domain_rule, R"(subject.domain.require("N <= 1024");)");
}

TEST(Cause, IsNamedWhereTheOutputMatchesAnotherFormula) {
  EXPECT_THAT(Misleading().explain("eps_in_mean").cause, HasSubstr("sqrt((sum + eps) / H)"));
  EXPECT_THAT(Misleading().explain("forgets_beta").cause, HasSubstr("with has_beta = false"));
}

TEST(Cause, IsNoOtherAttributeWhereTheOracleReadsAnOutput) {
  EXPECT_THAT(Misleading(host, "zoo").explain("zoo_quantize_int8_codes_unclamped").cause,
              testing::Not(HasSubstr("matches the formula")));
}

TEST(Needs, NamesNoValueOfANumberThatOnlyMakesAFaultLarger) {
  EXPECT_THAT(Misleading(host, "zoo").explain("zoo_adamw_eps_before_correction").needs,
              ElementsAre("bias_correction = moments"));
}

TEST(Contracts, AreSuggestedForTheArithmeticThatIsUsed) {
  Misleading kernels;
  EXPECT_THAT(kernels.explain("sums_in_f16").looser_contract,
              ElementsAre("accumulator = WARPCHECK_F16"));
  EXPECT_THAT(settings_of(kernels.profiled("sums_in_f16").profile.value_or(Profile{}).contract),
              ElementsAre("accumulator = WARPCHECK_F16"));
}

TEST(Contracts, AreNotSuggestedForAVarianceThatCancels) {
  Misleading kernels;
  const ExplanationWords words = kernels.explain("one_pass");
  EXPECT_THAT(words.looser_contract, IsEmpty());
  EXPECT_THAT(words.cause, HasSubstr("one-pass variance"));
  const SubjectResult profiled = kernels.profiled("one_pass");
  EXPECT_FALSE(profiled.profile.has_value());
  EXPECT_EQ(profiled.findings.size(), 1U);
}

TEST(Contracts, AreNotSuggestedForAFaultAmongTheSubnormals) {
  Misleading kernels;
  EXPECT_THAT(kernels.explain("scales_tiny_eps").looser_contract, IsEmpty());
  const Case& c = kernels.result.findings.at(0).c;
  const RunOptions flushing{.contract = Contract{.flush_subnormals = true}};
  EXPECT_FALSE(kernels.supervisor.run(*kernels.result.subject, Attempt{.c = c, .options = flushing})
                   .last.failed());
  EXPECT_FALSE(kernels.profiled("scales_tiny_eps").profile.has_value());
}

TEST(Contracts, AreSpeltAsPythonTakesThem) {
  EXPECT_EQ(python_contract_of({.accumulator = WARPCHECK_BF16,
                                .function_error = 0.25,
                                .tf32 = true,
                                .form = WARPCHECK_FORM_PARTLY_EAGER}),
            R"(warpcheck.Contract(accumulator="bf16", form="partly_eager", )"
            "function_error=0.25, tf32=True)");
}

TEST(ListedValues, AreTheInputsAndSurviveTheirFile) {
  Misleading kernels;
  const std::string members =
      R"("dims": {"N": 4}, "tensors": {"x": {"values": ["nan", "-inf", -0.0, 0.1]}})";
  EXPECT_THAT(kernels.words_on("writes_poison", members).worst, HasSubstr("expected 0.1:"));
  const LoadedSubject& subject = kernels.supervisor.catalog.subject("writes_poison");
  const Case c = case_from_text(text(R"({{"op": "cast", {}}})", members), subject);
  EXPECT_EQ(case_from_text(case_to_text(c, subject.domain), subject), c);
  EXPECT_THAT(describe_inputs(c, subject.domain), StartsWith("x = [NaN, -inf, -0, 0.1]"));
  for (const char* values : {"[1, 2]", R"([1, 2, 3, "one"])", "[1, 2, 3, null]"}) {
    EXPECT_THROW(kernels.words_on(
                     "writes_poison",
                     text(R"("dims": {{"N": 4}}, "tensors": {{"x": {{"values": {}}}}})", values)),
                 UsageError);
  }
}

}  // namespace
}  // namespace warpcheck::harness_test
