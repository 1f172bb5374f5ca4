// A known failure hides no other: of another property, of another output or of another fault.
#include "support/text.hpp"
#include "tests/fuzz/campaign.hpp"

namespace warpcheck::cli_test {
namespace {

using testing::UnorderedElementsAre;

class Hiding : public Campaign {
 protected:
  void accept(const std::string& subject, const std::string& property,
              const std::string& tensor = "") const {
    Json entry = {{"subject", subject}, {"property", property}, {"reason", "a fix is under way"}};
    if (!tensor.empty()) entry["tensor"] = tensor;
    write("known.json", Json::array({entry}).dump());
  }

  Result check(const std::string& arguments) const {
    return run_mine("check --seed 1 --cases 100 --accept known.json " + arguments);
  }

  std::vector<std::string> found(const char* key) const {
    std::vector<std::string> values;
    for (const fs::path& file : files_in("out/findings"))
      values.push_back(Json::parse(read(file)).at("finding").at(key));
    return values;
  }
};

TEST_F(Hiding, AnAcceptedPropertyHidesNoOtherUnderAnyCommand) {
  write("odd.json", R"({"op": "cast", "dims": {"N": 7}})");
  for (const auto& [subject, accepted, hidden] :
       {std::tuple("overruns_and_is_wrong", "memory", "accuracy"),
        std::tuple("changes_input_and_is_wrong", "memory", "accuracy"),
        std::tuple("is_wrong_and_unsteady", "accuracy", "determinism"),
        std::tuple("is_wrong_and_aborts", "accuracy", "crash")}) {
    accept(subject, accepted);
    const std::string options = text("{} --accept known.json --shrink-time 0", subject);
    for (const std::string command :
         {"check --seed 1 ", "profile --seed 1 ", "sweep ", "replay odd.json --subject "}) {
      const Result result = run_mine(command + options);
      ASSERT_EQ(result.code, 1) << command << options << result.err;
      EXPECT_EQ(result.finding().at("property"), hidden) << command << options;
    }
    fs::remove_all(folder / "out");
    fuzz_until(options + " --seed 1", [&] { return !files_in("out/findings").empty(); });
    EXPECT_THAT(found("property"), testing::ElementsAre(hidden));
  }
}

TEST_F(Hiding, AnAcceptedOutputHidesNoOther) {
  for (const auto& [accepted, hidden] : {std::pair("y", "rsigma"), std::pair("rsigma", "y")}) {
    accept("spoils_both_outputs", "accuracy", accepted);
    EXPECT_EQ(check("spoils_both_outputs").finding().at("tensor"), hidden);
  }
}

TEST_F(Hiding, AWrongOutputHidesNoWorkInAnotherStream) {
  accept("drops_odd_end_in_another_stream", "accuracy");
  EXPECT_EQ(check("drops_odd_end_in_another_stream --property stream").finding().at("property"),
            "stream");
}

TEST_F(Hiding, AnAcceptedFaultAtAGuardPageHidesNoWrongValue) {
  write("guarded.json", R"({"op": "cast", "dims": {"N": 7}, "tensors": {"y": {"guard": "back"}}})");
  const std::string replay = "replay guarded.json --accept known.json --subject ";
  accept("overruns", "memory");
  EXPECT_EQ(run_mine(replay + "overruns").subject().at("accepted"), 1);
  accept("overruns_and_is_wrong", "memory");
  const Json finding = run_mine(replay + "overruns_and_is_wrong").finding();
  EXPECT_EQ(finding.at("property"), "accuracy");
  EXPECT_THAT(shell(finding.at("replay")).out, HasSubstr("FAIL overruns_and_is_wrong: accuracy"));
}

TEST_F(Hiding, OneAcceptedFaultIsNotBlamedOnTheLaterProperties) {
  for (const auto& [subject, property] :
       {std::pair("drops_odd_end", "accuracy"), std::pair("changes_input", "memory")}) {
    accept(subject, property);
    EXPECT_GT(check(subject).subject().at("accepted"), 0);
    for (const char* selected : {"accuracy,memory,determinism,stream", "determinism", "stream"}) {
      const Result result = check(text("{} --property {}", subject, selected));
      EXPECT_EQ(result.code, 0) << selected << result.err;
    }
  }
}

TEST_F(Hiding, TheNewFindingShrinksAndReplaysWithoutTheAcceptedFile) {
  accept("overruns_and_is_wrong", "memory");
  const Json finding = check("overruns_and_is_wrong --set N=33..99").finding();
  EXPECT_EQ(finding.at("case").at("dims").at("N"), 33);
  EXPECT_THAT(finding.at("worst").get<std::string>(), HasSubstr("y[0] = 12345"));
  const std::string replay = "replay " + finding.at("file").get<std::string>();
  EXPECT_EQ(run_mine(replay).finding().at("property"), "accuracy");

  // With the new fault fixed, the old one still needs its entry.
  EXPECT_EQ(run_mine(replay + " --subject overruns").finding().at("property"), "memory");
  accept("overruns", "memory");
  EXPECT_EQ(run_mine(replay + " --subject overruns --accept known.json").code, 0);
}

TEST_F(Hiding, EachEntryThatACaseFailsIsCounted) {
  write("known.json", R"([
    {"subject": "is_wrong_and_unsteady", "property": "accuracy", "reason": "one"},
    {"subject": "is_wrong_and_unsteady", "property": "determinism", "reason": "two"}])");
  const Json subject = check("is_wrong_and_unsteady").subject();
  EXPECT_GT(subject.at("accepted"), 0);
  for (const Json& entry : subject.at("accepted_findings")) {
    EXPECT_EQ(entry.at("failed"), subject.at("accepted"));
    EXPECT_EQ(entry.at("cases"), 100);
  }
}

TEST_F(Hiding, ACampaignsFindingHidesNoOtherProperty) {
  fuzz_until("is_wrong_and_unsteady --seed 1",
             [&] { return files_in("out/findings").size() == 2; });
  EXPECT_THAT(found("property"), UnorderedElementsAre("accuracy", "determinism"));
}

TEST_F(Hiding, ACampaignTellsTwoSmallFaultsApart) {
  fuzz_until("odd_widths_and_many_rows --seed 1",
             [&] { return files_in("out/findings").size() == 2; });
  EXPECT_THAT(found("when"), UnorderedElementsAre("H % 2 != 0", "N >= 5"));
}

// The seed decides whether the first poison is NaN, which is the right value here.
TEST_F(Hiding, AnUnwrittenNanIsAFaultOfAccuracyOverEitherPoison) {
  for (int seed = 1; seed <= 4; ++seed) {
    const std::string line =
        text(R"({{"op": "cast", "subject": "drops_odd_end", "seed": {}, "dims": {{"N": 1}},
                 "tensors": {{"x": {{"values": ["nan"]}}}}}})",
             seed);
    write("nan.json", line);
    const Result result = run_mine("replay nan.json");
    EXPECT_EQ(result.finding().at("property"), "accuracy") << seed;
  }
}

TEST_F(Hiding, ACampaignStillGivesOneFindingForOneFault) {
  for (const std::string subject : {"tail_of_any_vector", "drops_odd_end"}) {
    fs::remove_all(folder / "out");
    fuzz_until(subject + " --seed 1", [&] { return recorded("failed") > 200; });
    EXPECT_THAT(found("property"), testing::ElementsAre("accuracy")) << subject;
  }
}

}  // namespace
}  // namespace warpcheck::cli_test
