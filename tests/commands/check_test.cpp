// list, check and sweep: what they select, and how they end.
#include "tests/commands/program.hpp"

namespace warpcheck::cli_test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

using List = Program;
using Check = Program;
using Sweep = Program;

int cases_of(const Json& subject) {
  int count = 0;
  for (const char* key : {"passed", "failed", "unsupported", "undecided", "not_run"}) {
    count += subject.at(key).get<int>();
  }
  return count;
}

TEST_F(List, ShowsSubjectsOperationsAndWhatIsSkipped) {
  const Result result = run("list");
  EXPECT_EQ(result.code, 0);
  EXPECT_THAT(result.out, ContainsRegex("Subjects\n.* gemm_tiled +gemm\n.*Operations\n"));
  EXPECT_THAT(result.out, ContainsRegex(" gemm +gemm; skipped here"));
  EXPECT_THAT(result.out, ContainsRegex("rmsnorm_forward +N H +x=f32\\|f16\\|bf16"));
}

TEST_F(List, GivesAPluginsSubjectsInPlaceOfTheProductionOnes) {
  const Result result = run_mine("list");
  EXPECT_EQ(result.code, 0);
  EXPECT_EQ(result.subject().at("name"), "sound");
  EXPECT_EQ(result.subject().at("op"), "cast");
  EXPECT_FALSE(result.subject().at("left_out").empty());
  EXPECT_THAT(result.out, Not(HasSubstr("gemm_tiled")));
  EXPECT_TRUE(result.report().at("operations").at(0).at("signature").contains("dims"));
}

TEST_F(Check, PassesTheProductionKernelsAndSaysThatNoGpuRan) {
  const Result result = run("check --cases 10 --seed 1");
  EXPECT_EQ(result.code, 0) << result.out;
  EXPECT_THAT(result.out, HasSubstr("ok   rmsnorm_forward (host)"));
  EXPECT_THAT(result.out, HasSubstr("skip gemm (host)"));
  EXPECT_THAT(result.out, HasSubstr("No GPU ran"));
}

TEST_F(Check, GivesTheSameCountsForTheSameSeed) {
  const auto counts = [&] {
    Json subject = run("check geglu_backward --cases 100 --seed 7 --json -").subject();
    subject.erase("seconds");
    return subject;
  };
  const Json first = counts();
  EXPECT_EQ(cases_of(first), 100);
  EXPECT_EQ(counts(), first);
}

TEST_F(Check, FindsAFaultThatTakesMostOfItsLaunchesInOneProcess) {
  const Result result = run_mine("check runs_out_of_slots --seed 1");
  EXPECT_EQ(result.code, 1);
  EXPECT_EQ(result.subject().at("passed"), 800);
}

TEST_F(Check, ReportsTheSeedThatItChose) {
  const Result first = run_mine("check wrong --shrink-time 0");
  const std::string seed = first.report().at("seed").dump();
  EXPECT_THAT(first.err, HasSubstr("--seed " + seed));
  const Json drawn = first.finding().at("case");
  EXPECT_EQ(run_mine("check wrong --shrink-time 0 --seed " + seed).finding().at("case"), drawn);
  EXPECT_NE(run_mine("check wrong --shrink-time 0 --seed 1" + seed).finding().at("case"), drawn);
}

TEST_F(Check, DrawsAndShrinksOnlyWithinWhatIsSet) {
  EXPECT_EQ(run_mine("check wrong --seed 1 --cases 50 --set N=1..2").code, 0);
  const Result result = run_mine("check wrong --seed 1 --set N=40,77");
  EXPECT_EQ(result.code, 1);
  EXPECT_EQ(result.finding().at("case").at("dims").at("N"), 40);
}

TEST_F(Check, ChecksOnlyTheChosenProperties) {
  const Result spared = run_mine("check wrong --seed 1 --cases 50 --property memory,stream");
  EXPECT_EQ(spared.code, 0);
  EXPECT_THAT(spared.subject().at("not_checked").dump(), HasSubstr("accuracy"));
  EXPECT_EQ(run_mine("check wrong --seed 1 --property accuracy").code, 1);
  EXPECT_EQ(run_mine("check writes_input --seed 1 --property memory").finding().at("property"),
            "memory");
}

TEST_F(Check, StopsAtTheTimeOrTheCountWhicheverComesFirst) {
  const Result timed = run_mine("check sound --seed 1 --time 200ms --cases 1000000000");
  EXPECT_LT(cases_of(timed.subject()), 1'000'000'000);
  EXPECT_EQ(cases_of(run_mine("check sound --seed 1 --time 8h --cases 20").subject()), 20);
}

TEST_F(Check, CountsCasesThatDoNotFitAsNotRun) {
  const Json subject =
      run("check cast --seed 1 --cases 40 --set N=8,1000000000 --memory 64M --json -").subject();
  EXPECT_GT(subject.at("passed"), 0);
  EXPECT_GT(subject.at("not_run"), 0);
  EXPECT_EQ(cases_of(subject), 40);
}

TEST_F(Check, IsAnErrorWhenNothingWasJudged) {
  const Result result = run("check cast --seed 1 --cases 5 --set N=1000000000 --memory 64M");
  EXPECT_EQ(result.code, 2);
  EXPECT_THAT(result.out, HasSubstr("judged no non-empty case"));
}

TEST_F(Check, MakesASkipAnErrorWhenStrictOrNamed) {
  const Result result = run("check --cases 10 --seed 1 --strict");
  EXPECT_EQ(result.code, 2);
  EXPECT_THAT(result.out, HasSubstr("ERROR gemm (host): skipped under --strict"));
  expect_refusal("check gemm", {"gemm cannot run on host"});
}

TEST_F(Check, ReplaysItsOwnRegressionsFirst) {
  write("corpus/regressions/old.json", wrong_case);
  write("corpus/regressions/other.jsonl",
        R"({"op": "cast", "subject": "cast", "dims": {"N": 5}})" + ("\n" + gpu_only_case));
  const Result result = run_mine("check wrong sound --seed 1 --cases 20");
  EXPECT_EQ(result.code, 1);
  EXPECT_EQ(result.finding().at("file"), "corpus/regressions/old.json");
  EXPECT_EQ(cases_of(result.subject(0)), 1);
  EXPECT_EQ(result.subject(1).at("regressions"), 0);
  fs::remove(folder / "corpus/regressions/old.json");
  EXPECT_EQ(run("check cast --seed 1 --cases 20 --json -").subject().at("regressions"), 1);
}

TEST_F(Sweep, RefusesAnOperationWithTwoInputs) {
  expect_refusal("sweep difference_of_squares", {"difference_of_squares cannot be swept"});
}

TEST_F(Sweep, FindsAWrongElementWhenTheDomainTakesOnlyShortVectors) {
  const Result result = run_mine("sweep wrong");
  EXPECT_EQ(result.code, 1);
  EXPECT_EQ(result.finding().at("property"), "accuracy");
}

}  // namespace
}  // namespace warpcheck::cli_test
