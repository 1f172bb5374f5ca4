// Coverage and guidance by device code, through the program.
#include <sstream>

#include "support/files.hpp"
#include "support/text.hpp"
#include "targets/target.hpp"
#include "tests/commands/program.hpp"

namespace warpcheck::cli_test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

int line_with(const std::string& comment) {
  const std::string source = read_file(ROOT "/tests/coverage/plugin.cu", 1 << 20);
  return 1 + std::count(source.begin(), source.begin() + source.find("// " + comment), '\n');
}

class DeviceCode : public Program, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Program::SetUp();
    if (GetParam() == "cuda" && !gpu_is_installed()) GTEST_SKIP() << "there is no GPU";
  }

  Result run_here(const std::string& arguments) const {
    return run(text("{} --seed 1 --shrink-time 0 --json - --target {} --load {}", arguments,
                    GetParam(), shell_word(PLUGIN)));
  }

  static std::vector<int> lines_of(const Result& result, const char* key) {
    return result.report().at("coverage").at("files").at(0).at(key);
  }
};

TEST_P(DeviceCode, ThatNoCaseReachedIsReportedInEveryForm) {
  const Result small = run_here("check by_size --set N=1..500 --cases 30 --coverage");
  ASSERT_EQ(small.code, 0) << small.err;
  const int backwards = line_with("backwards"), size = line_with("<b>size");
  EXPECT_THAT(lines_of(small, "not_reached"), Contains(backwards));
  EXPECT_THAT(lines_of(small, "not_reached"), Not(Contains(line_with("forwards"))));
  EXPECT_THAT(lines_of(small, "one_way"), Contains(size));
  EXPECT_THAT(small.err, HasSubstr(text("plugin.cu:{}: if (count > 1000) {{", size)));
  const std::string lcov = read(text("out/coverage/check-{}.info", GetParam()));
  EXPECT_THAT(lcov, HasSubstr(text("\nDA:{},0\n", backwards)));
  EXPECT_THAT(lcov, HasSubstr(text("\nBRDA:{0},0,0,1\nBRDA:{0},0,1,0\n", size)));

  const auto count_never = [&](const char* folders) {
    const std::string page = shell(text("./warpcheck report {} --out -", folders)).out;
    EXPECT_THAT(page, HasSubstr("// &lt;b&gt;size&lt;/b&gt;"));
    int count = 0;
    for (std::size_t at = 0; (at = page.find("never reached", at + 1)) != page.npos;) ++count;
    return count;
  };
  EXPECT_EQ(count_never("out"), lines_of(small, "not_reached").size());
  const Result all = run_here("check by_size --set N=900..1100 --cases 30 --coverage --out all");
  EXPECT_THAT(lines_of(all, "not_reached"), Not(Contains(backwards)));
  EXPECT_THAT(lines_of(all, "one_way"), Not(Contains(size)));
  EXPECT_EQ(count_never("out all"), lines_of(all, "not_reached").size());
}

TEST_P(DeviceCode, ThatOnlyAFailingCaseReachedIsNotCovered) {
  const Result result = run_here("check one_size --set N=4099 --cases 5 --coverage");
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(lines_of(result, "not_reached"), Contains(line_with("spoils")));
}

TEST_P(DeviceCode, IsCoveredByACampaign) {
  const Result result = run_here("fuzz by_size --time 1s --coverage --jobs 2");
  EXPECT_EQ(result.code, 0) << result.err;
  EXPECT_THAT(lines_of(result, "not_reached"), Not(Contains(line_with("forwards"))));
  EXPECT_THAT(lines_of(result, "not_reached"), Contains(line_with("spoils")));
}

INSTANTIATE_TEST_SUITE_P(Host, DeviceCode, testing::Values("host"));
INSTANTIATE_TEST_SUITE_P(Gpu, DeviceCode, testing::Values("cuda"));

using CoverageFile = Program;

TEST_F(CoverageFile, ThatIsMalformedIsRefused) {
  write("out/coverage/check-host.json",
        R"({"format": 1, "files": [{"path": "a", "source": ["x"], "lines": [{"line": 2}]}]})");
  const Result result = shell("./warpcheck report out");
  EXPECT_EQ(result.code, 2);
  EXPECT_THAT(result.err, HasSubstr("check-host.json: line"));
}

using Twins = DeviceCode;

TEST_P(Twins, LeadACampaignToASizeAndToValues) {
  for (const char* subject : {"one_size", "some_values"}) {
    const Result result = run_here(text("fuzz {0} --time 4s --out {0}", subject));
    EXPECT_EQ(result.code, 1) << result.err;
  }
}

TEST_P(Twins, AreNotMadeOfAKernelWithAVariable) {
  const Result result = run_here("check by_constant --cases 20 --coverage");
  EXPECT_EQ(result.code, 0);
  EXPECT_THAT(result.err, HasSubstr("is not instrumented: it uses the variable"));
}

TEST_P(Twins, ThatCrashAreNoFinding) {
  const Result result = run_here("check dislikes_twins --cases 20 --coverage");
  EXPECT_EQ(result.code, 0) << result.err;
  EXPECT_EQ(result.subject().at("passed"), 20);
  EXPECT_THAT(result.err, HasSubstr("its instrumented code failed, and was not run again"));
}

INSTANTIATE_TEST_SUITE_P(Gpu, Twins, testing::Values("cuda"));

}  // namespace
}  // namespace warpcheck::cli_test
