// The production kernels under all four properties, on generated and on stored cases.
#include <nlohmann/json.hpp>

#include <map>

#include "cases/case_json.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "tests/harness.hpp"

namespace warpcheck::harness_test {
namespace {

void sweeps_every_cast(WarpcheckTarget target) {
  Supervisor supervisor({.target = target}, 0);
  const SubjectResult result = sweep(supervisor, scratch_options(), {}).subjects.at(0);
  EXPECT_TRUE(passes(result, 0));
  const std::int64_t of_f32 = target == cuda ? std::int64_t{1} << 32 : 3 << 20;
  const std::string summary =
      text("{} bit patterns of x passed in 25 combinations", 5 * (of_f32 + 2 * 65536 + 2 * 256));
  EXPECT_TRUE(result.notes.at(0).starts_with(summary)) << result.notes.at(0);
}

void meets_the_standard_matrix() {
  Supervisor supervisor({.target = cuda}, 0);
  const RunResult run = replay(supervisor, scratch_options(), {.paths = {corpus("standard")}});
  const std::vector<CaseDocument> documents = read_case_documents(corpus("standard"));
  std::int64_t judged = 0;
  for (const SubjectResult& result : run.subjects) {
    EXPECT_TRUE(passes(result, 1));
    judged += result.counts.of(Verdict::passed) + result.counts.of(Verdict::undecided);
    for (const CaseDocument& document : documents) {
      const auto names_it = [&](const std::string& note) {
        return note.starts_with(document.place + " is undecided");
      };
      if (std::none_of(result.notes.begin(), result.notes.end(), names_it)) continue;
      const Json& json = *document.json;
      EXPECT_TRUE(json["op"] == "gemm" && json["recipe"] == "uniform" &&
                  is_fp8(parse_dtype(json["dtypes"]["a"].get<std::string>())))
          << document.place << " is undecided";
    }
  }
  EXPECT_EQ(judged, 1250);
}

// What is left to cuBLASLt fails or not by the library's version, but `gemm` must be right.
void gemm_passes_known_cases() {
  Supervisor supervisor({.target = cuda}, 0);
  ReplayOptions options{.subject = "gemm"};
  for (const auto& file : visible_files_in(corpus("known"))) options.paths.push_back(file);
  const RunResult run = replay(supervisor, scratch_options(), options);
  EXPECT_TRUE(passes(run.subjects.at(0), 0));
}

const bool production_added = before_listing([] {
  const Catalog catalog(host, {});
  for (const LoadedSubject& subject : catalog.subjects()) {
    const auto body = [name = subject.name](WarpcheckTarget target) {
      Supervisor supervisor({.target = target}, 0);
      const SubjectResult result = check_one(supervisor, name, 600);
      EXPECT_TRUE(passes(result));
      EXPECT_EQ(result.counts.of(Verdict::unsupported), 0);
      // The library has no 4-bit type, and the fused kernel needs no stored log-sum-exp.
      NameMap<std::vector<std::string>> left_out = {
          {"quantize_mx", {"y=e2m1x2"}}, {"cross_entropy_fused_loss", {"the output lse"}}};
      EXPECT_EQ(result.left_out, left_out[name]);
      EXPECT_TRUE(result.not_checked.empty());
    };
    if (subject.abi->unavailable == nullptr)
      add_test("Production", subject.name, [=] { body(host); });
    add_test("GpuProduction", subject.name, [=] { body(cuda); });
  }
  add_on_both_targets("Sweep", "PassesEveryCast", sweeps_every_cast);
  add_test("GpuStandardMatrix", "MeetsItsRule", meets_the_standard_matrix);
  add_test("GpuKnownCases", "PassOnGemm", gemm_passes_known_cases);
});

TEST(StoredCases, HoldEachStandardConfigurationWithBothKindsOfValues) {
  const Catalog catalog(host, {});
  std::map<std::string, int> exact, others;
  for (const CaseDocument& document : read_case_documents(corpus("standard"))) {
    const LoadedSubject& subject = catalog.subject(subject_named_by(*document.json, catalog));
    const Case c = case_from_json(*document.json, subject);
    EXPECT_EQ(subject.domain.why_outside(c), std::nullopt) << document.place;
    ++((*document.json)["recipe"] == "exact" ? exact : others)[c.operation];
  }
  const std::map<std::string, int> expected = {{"rmsnorm_forward", 96},
                                               {"rmsnorm_backward", 24},
                                               {"geglu_backward", 63},
                                               {"gemm", 432},
                                               {"cast", 4},
                                               {"difference_of_squares", 3},
                                               {"batchnorm_clamp", 3}};
  EXPECT_EQ(exact, expected);
  EXPECT_EQ(others, expected);
}

TEST(StoredCases, ThatAreSmallPassOnTheHost) {
  Supervisor supervisor({}, 0);
  const RunResult run = replay(
      supervisor, scratch_options(),
      {.paths = {corpus("standard/cast.jsonl"), corpus("standard/difference_of_squares.jsonl"),
                 corpus("standard/batchnorm_clamp.jsonl")}});
  ASSERT_EQ(run.subjects.size(), 3U);
  for (const SubjectResult& result : run.subjects) EXPECT_TRUE(passes(result, 0));
}

}  // namespace
}  // namespace warpcheck::harness_test
