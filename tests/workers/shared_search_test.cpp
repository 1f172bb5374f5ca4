// Several workers give what one would.
#include "workers/shared_search.hpp"

#include "tests/harness.hpp"

namespace warpcheck::harness_test {
namespace {

SharedBatch search_with(int jobs, const std::string& name, std::int64_t first, std::int64_t count) {
  Supervisor supervisor({.target = host, .plugins = {plugin("zoo")}, .with_production = true}, 0);
  return search_together(supervisor, supervisor.catalog.subject(name),
                         {.seed = 1, .first = first, .count = count, .seconds = 1e9}, jobs,
                         [](const Counts&) {});
}

TEST(SharedSearch, RunsEachCaseOnce) {
  const Counts alone = search_with(1, "rmsnorm_forward", 7, 301).batch.counts;
  EXPECT_EQ(alone.total(), 301);
  EXPECT_GT(alone.of(Verdict::undecided), 0);
  EXPECT_EQ(search_with(3, "rmsnorm_forward", 7, 301).batch.counts.by_verdict, alone.by_verdict);
}

// One fault gives wrong values, and the other ends its worker. Neither shows in the first cases.
TEST(SharedSearch, StopsAtTheFirstFailure) {
  for (const char* name :
       {"zoo_adamw_remainder_overlaps", "zoo_embedding_forward_int_row_offset"}) {
    const Batch alone = search_with(1, name, 0, 1000).batch;
    const SharedBatch shared = search_with(4, name, 0, 1000);
    ASSERT_TRUE(alone.last.failed()) << name;
    EXPECT_EQ(shared.batch.last.failure.property, alone.last.failure.property) << name;
    EXPECT_EQ(shared.batch.index, alone.index) << name;
    EXPECT_EQ(shared.batch.counts.by_verdict, alone.counts.by_verdict) << name;
    EXPECT_TRUE(std::ranges::is_sorted(shared.earlier)) << name;
    EXPECT_EQ(std::ranges::count(shared.earlier, alone.index), 0) << name;
  }
}

}  // namespace
}  // namespace warpcheck::harness_test
