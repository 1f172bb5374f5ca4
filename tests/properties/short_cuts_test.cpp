// Large dense cases take quicker code than others. It must give what the general code gives.
#include "cases/case_json.hpp"
#include "properties/runner.hpp"
#include "support/text.hpp"
#include "tests/harness.hpp"

namespace warpcheck::harness_test {
namespace {

// Runs cases in this process, at the least size that takes every short cut on the target.
class Bench {
 public:
  explicit Bench(WarpcheckTarget kind, int given_rows = 0)
      : rows(given_rows != 0 ? given_rows
             : kind == cuda  ? 1031
                             : 5),
        target_(kind == cuda ? make_cuda_target() : make_host_target()),
        catalog_(kind, {plugin("zoo"), plugin("controls")}, true) {}

  Outcome run(const std::string& name, const std::string& fields, bool wants_every_bound = false) {
    const LoadedSubject& subject = catalog_.subject(name);
    Runner runner(*target_, target_->free_bytes());
    if (wants_every_bound) runner.on_bounds = [](const auto&...) {};
    return runner.run(subject, case_of(subject, fields),
                      {.properties = bit_of(Property::accuracy) | bit_of(Property::memory)});
  }

  // With no launch.
  std::string checksum_of(const std::string& name, const std::string& fields) {
    Filled filled(*this, catalog_.subject(name), fields);
    return input_checksum(filled.staged, filled.staged.read_records());
  }

  // Of the output's first four elements.
  std::vector<WarpcheckBound> yardsticks(const std::string& name, const std::string& output,
                                         const std::string& fields, bool is_rough) {
    Filled filled(*this, catalog_.subject(name), fields);
    StagedCase& staged = filled.staged;
    const std::vector<Layout>& layouts = staged.binding.layouts();
    const std::size_t index = std::ranges::find(layouts, output, &Layout::name) - layouts.begin();
    std::vector<WarpcheckBound> first(4);
    staged.run_yardsticks({}, index, {0, 0, 4, 1}, is_rough,
                          [&](std::size_t, const WarpcheckWindow&, const WarpcheckBound* all) {
                            target_->copy(first.data(), all, first.size() * sizeof *all);
                          });
    return first;
  }

  const int rows;

 private:
  struct Filled {
    Filled(const Bench& bench, const LoadedSubject& subject, const std::string& fields)
        : c(bench.case_of(subject, fields)), stage(*bench.target_), staged(stage, subject, c) {
      staged.place();
      staged.prepare(poisons[0]);
    }

    Case c;
    Stage stage;
    StagedCase staged;
  };

  Case case_of(const LoadedSubject& subject, const std::string& fields) const {
    const bool is_matrix = subject.domain.dims.size() == 2;
    return case_from_text(
        text(R"({{"op": "{}", "dims": {{"N": {}, {}}}, {}}})", subject.abi->operation, rows,
             is_matrix ? R"("H": 1237)" : R"("G": 2, "K": 1, "H": 3, "W": 211)", fields),
        subject);
  }

  std::unique_ptr<Target> target_;
  Catalog catalog_;
};

// A GPU's bulk code rounds with instructions of its own. Both targets get their checksums from the
// values as they are drawn, and `memory` compares those with what was stored. The small scale
// reaches every dtype's subnormals, and the large one passes its range.
void fills_and_sums_alike(WarpcheckTarget target) {
  Bench bench(target);
  Bench on_host(host, bench.rows);
  const std::vector<std::string> layouts = {R"("pad": 0)", R"("order": [1, 0])", R"("offset": 1)",
                                            R"("pad": 3)", R"("step": 2)"};
  std::size_t turn = 0;
  for (const auto& [dtype, small] :
       NameMap<double>{{"f32", 0x1p-125}, {"bf16", 0x1p-125}, {"f16", 0x1p-13}}) {
    for (const std::string& recipe : recipe_names()) {
      const double scale = recipe == "patterns" ? 1 : turn % 2 == 0 ? small : 4 / small;
      const std::string fields = text(
          R"("dtypes": {{"x": "{}"}}, "tensors": {{"x": {{"recipe": "{}", "scale": {}, {}}}}})",
          dtype, recipe, scale, layouts[turn % layouts.size()]);
      turn += recipe == "patterns" ? 2 : 1;
      const Outcome outcome = bench.run("rmsnorm_forward", fields);
      EXPECT_EQ(problem_of(outcome), "") << fields;
      EXPECT_EQ(outcome.checksum, on_host.checksum_of("rmsnorm_forward", fields)) << fields;
    }
  }
}

// Where every bound is wanted, no element is screened and no cursor states an output.
void judges_alike(WarpcheckTarget target) {
  Bench bench(target);
  int failures = 0;
  // With the dtype variable of each output, where that is not x's.
  for (const auto& [name, variable] :
       NameMap<std::string>{{"rmsnorm_forward", "y"},
                            {"rmsnorm_backward", ""},
                            {"geglu_backward", "dx"},
                            {"batchnorm_clamp", ""},
                            {"zoo_batchnorm_clamp_clamp_before_shift", ""},
                            {"control_gated_backward_skeleton", "dx"},
                            {"control_layernorm_backward_skeleton", ""},
                            {"zoo_geglu_backward_slope_of_cube", "dx"},
                            {"zoo_layernorm_backward_mean_taken_as_constant", ""}}) {
    for (const auto& [dtype, recipe] : std::vector<std::pair<std::string, std::string>>{
             {"bf16", "uniform"}, {"bf16", "sparse"}, {"f16", "special"}, {"f32", "wide"}}) {
      const std::string also = variable.empty() ? "" : text(R"(, "{}": "{}")", variable, dtype);
      const std::string fields =
          text(R"("dtypes": {{"x": "{}"{}}}, "recipe": "{}")", dtype, also, recipe);
      SCOPED_TRACE(text("{} {}", name, fields));
      const Outcome quick = bench.run(name, fields);
      const Outcome general = bench.run(name, fields, true);
      ASSERT_NE(quick.verdict, Verdict::unsupported);
      EXPECT_EQ(quick.verdict, general.verdict);
      const auto count_and_worst = [](const Outcome& outcome) {
        const auto* wrong = std::get_if<OutsideBounds>(&outcome.failure.evidence);
        return wrong != nullptr ? std::vector{wrong->wrong, wrong->worst_position}
                                : std::vector<std::int64_t>();
      };
      EXPECT_EQ(count_and_worst(quick), count_and_worst(general));
      EXPECT_EQ(quick.margin.ulps, general.margin.ulps);
      EXPECT_EQ(quick.margin.error_over_bound, general.margin.error_over_bound);
      EXPECT_FALSE(quick.failed() && !name.starts_with("zoo"));
      failures += quick.failed() ? 1 : 0;
    }
  }
  EXPECT_GE(failures, 4);
}

// What rough yardsticks clear, the true ones would. The first sums lie along rows, and the second
// down columns.
void glances_strictly(WarpcheckTarget target) {
  Bench bench(target, 300);
  int smaller = 0;
  for (const auto& [name, output] :
       NameMap<std::string>{{"rmsnorm_forward", "rsigma"}, {"rmsnorm_backward", "dgamma"}}) {
    for (const char* recipe : {"exact", "sparse", "uniform", "constant", "wide", "ramp"}) {
      const std::string fields = text(R"("recipe": "{}")", recipe);
      const auto rough = bench.yardsticks(name, output, fields, true);
      const auto full = bench.yardsticks(name, output, fields, false);
      for (std::size_t i = 0; i < full.size(); ++i) {
        SCOPED_TRACE(text("{} {} {}", name, recipe, i));
        EXPECT_EQ(rough[i].value, full[i].value);
        EXPECT_LE(rough[i].error, full[i].error);
        EXPECT_EQ(rough[i].error == 0, full[i].error == 0);
        smaller += rough[i].error < full[i].error ? 1 : 0;
      }
    }
  }
  EXPECT_GT(smaller, 12);
}

const bool short_cuts_added = before_listing([] {
  add_on_both_targets("ShortCuts", "FillAndSumAlike", fills_and_sums_alike);
  add_on_both_targets("ShortCuts", "JudgeAlike", judges_alike);
  add_on_both_targets("ShortCuts", "GlanceStrictly", glances_strictly);
});

}  // namespace
}  // namespace warpcheck::harness_test
