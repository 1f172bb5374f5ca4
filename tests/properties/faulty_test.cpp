// Faulty copies of RMSNorm, each found, shrunk, saved and replayed.
#include "tests/properties/support.hpp"

namespace warpcheck::testing {
namespace {

struct Expectation {
  const char* subject;
  Property property;
  std::int64_t width;  // The smallest that fails; 0 where that depends on the device's timing.
};

constexpr Expectation expectations[] = {{"faulty_dropped_tail", Property::accuracy, 33},
                                        {"faulty_read_past_end", Property::memory, 1},
                                        {"faulty_truncating_store", Property::accuracy, 1},
                                        {"faulty_missing_barrier", Property::accuracy, 0},
                                        {"faulty_hang", Property::hang, 65},
                                        {"faulty_deadlock", Property::hang, 1}};

void is_found_and_replayed(const Expectation& expected, WarpcheckTarget target) {
  Supervisor supervisor({.target = target, .plugins = {plugin("faulty")}},
                        expected.property == Property::hang ? 0.5 : 0);
  const CommonOptions common = scratch_options();
  const RunResult run =
      check(supervisor, common,
            {.subjects = {expected.subject, "sound_rmsnorm"}, .cases = 100, .seed = 1});
  EXPECT_EQ(run.exit_code(), 1);
  EXPECT_TRUE(passes(run.subjects.at(1)));
  ASSERT_EQ(run.subjects.at(0).findings.size(), 1U);
  const Finding& finding = run.subjects[0].findings[0];
  EXPECT_EQ(name_of(finding.outcome.property), name_of(expected.property));
  if (expected.width != 0) {
    EXPECT_EQ(finding.c.dims, (NameMap<std::int64_t>{{"N", 1}, {"H", expected.width}}));
  }

  const RunResult again = replay(supervisor, common, {.paths = {common.out / "findings"}});
  EXPECT_EQ(again.exit_code(), 1);
  EXPECT_EQ(again.subjects.at(0).counts.total(), 1);
  EXPECT_EQ(again.subjects[0].findings.at(0).c, finding.c);
  EXPECT_EQ(again.subjects[0].findings[0].outcome.checksum, finding.outcome.checksum);
}

const bool faulty_added = before_listing([] {
  for (const Expectation& expected : expectations) {
    add_test("Faulty", expected.subject, [&] { is_found_and_replayed(expected, host); });
    if (std::string_view(expected.subject) == "faulty_deadlock") continue;
    add_test("GpuFaulty", expected.subject, [&] { is_found_and_replayed(expected, cuda); });
  }
});

}  // namespace
}  // namespace warpcheck::testing
