#include "tests/support/fake_disk.h"
#include "tests/support/simulator.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

// HOTLEDGER_FIRST_SEED=N HOTLEDGER_SEEDS=1 repeats a failure.
TEST(Simulation, EveryReplyMatchesTheReferenceThroughCrashes) {
  const int64_t first = Setting("HOTLEDGER_FIRST_SEED", 1);
  const int64_t seeds = Setting("HOTLEDGER_SEEDS", 400);
  Coverage coverage;
  for (int64_t seed = first; seed < first + seeds; ++seed) {
    FakeDisk disk;
    ASSERT_OK(Simulate({.seed = static_cast<uint64_t>(seed)}, disk, coverage)) << "seed " << seed;
  }
  std::cout << seeds << " seeds, " << coverage.replies << " replies, " << coverage.crashes
            << " crashes, " << coverage.crashes_in_recovery << " of them in recovery\n";
  if (seeds < 100) return;
  EXPECT_GT(coverage.crashes_in_recovery, 0);
  EXPECT_GT(coverage.unacknowledged_survivors, 0);
  for (int code = 0; code <= static_cast<int>(Status::kNotFound); ++code) {
    EXPECT_GT(coverage.statuses[static_cast<Status>(code)], 0)
        << "never met " << StatusName(static_cast<Status>(code));
  }
}

TEST(Simulation, ASeedRepeatsItsRun) {
  const auto run = [] {
    FakeDisk disk;
    Coverage coverage;
    EXPECT_TRUE(Simulate({.seed = 7}, disk, coverage).ok());
    return disk.blocks;
  };
  const auto blocks = run();
  EXPECT_FALSE(blocks.empty());
  EXPECT_TRUE(blocks == run());
}

}  // namespace
}  // namespace hotledger
