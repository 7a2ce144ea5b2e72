#include <deque>

#include "tests/support/fake_disk.h"
#include "tests/support/simulator.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

// HOTLEDGER_FIRST_SEED=N HOTLEDGER_SEEDS=1 repeats a failure.
void RunSeeds(size_t nodes, int64_t seeds, Coverage& coverage, bool ageing = false) {
  const int64_t first = Setting("HOTLEDGER_FIRST_SEED", 1);
  for (int64_t seed = first; seed < first + seeds; ++seed) {
    std::deque<FakeDisk> fakes(nodes);
    std::vector<Disk*> disks;
    for (FakeDisk& disk : fakes) {
      if (seed % 5 == 0)
        disk.test_clock = Time(std::chrono::hours(400'000) - std::chrono::seconds(2));
      disks.push_back(&disk);
    }
    ASSERT_OK(Simulate({.seed = static_cast<uint64_t>(seed),
                        .steps = ageing ? 500 : 300,
                        .ageing = ageing,
                        .archive = ageing && seed % 2 == 0},
                       disks, coverage))
        << "seed " << seed;
  }
  std::cout << seeds << " seeds, " << coverage.replies << " replies, " << coverage.crashes
            << " crashes, " << coverage.crashes_in_recovery << " of them in recovery, "
            << coverage.failovers << " failovers, " << coverage.lost_leads
            << " leads lost in a commit\n";
  for (const auto& [event, count] : coverage.events) std::cout << count << ": " << event << '\n';
}

void ExpectEveryRuleMet(Coverage& coverage) {
  for (const auto& [event, count] : coverage.events) EXPECT_GT(count, 0) << "never: " << event;
  for (const Status status : {Status::kKeyUsed, Status::kGrantExpired, Status::kAssetDefined})
    EXPECT_GT(coverage.statuses[status], 0) << "never met " << StatusName(status);
}

TEST(Simulation, EveryReplyMatchesTheReferenceThroughFailovers) {
  const int64_t seeds = Setting("HOTLEDGER_SEEDS", 400);
  Coverage coverage;
  ASSERT_NO_FATAL_FAILURE(RunSeeds(3, seeds, coverage));
  if (seeds < 100) return;
  ExpectEveryRuleMet(coverage);
  EXPECT_GT(coverage.failovers, seeds);
  EXPECT_GT(coverage.lost_leads, 0);
  EXPECT_GT(coverage.waits_answered, 0);
  EXPECT_GT(coverage.statuses[Status::kNotLeader], 0);
}

TEST(Simulation, EveryReplyMatchesTheReferenceWhileHistoryIsDropped) {
  const int64_t seeds = Setting("HOTLEDGER_SEEDS", 150);
  for (const size_t nodes : {1U, 3U}) {
    Coverage coverage;
    ASSERT_NO_FATAL_FAILURE(RunSeeds(nodes, seeds, coverage, /*ageing=*/true));
    std::cout << coverage.bases << " nodes dropped history, and " << coverage.archive_reads
              << " reads used the archive\n";
    if (seeds < 100) continue;
    ExpectEveryRuleMet(coverage);
    EXPECT_GT(coverage.bases, seeds / 4);
    EXPECT_GT(coverage.archive_reads, 0);
    for (const Status status : {Status::kTooLate, Status::kAdopted, Status::kHistoryGone})
      EXPECT_GT(coverage.statuses[status], 0) << StatusName(status);
  }
}

TEST(Simulation, EveryReplyMatchesTheReferenceThroughCrashes) {
  const int64_t seeds = Setting("HOTLEDGER_SEEDS", 400);
  Coverage coverage;
  ASSERT_NO_FATAL_FAILURE(RunSeeds(1, seeds, coverage));
  if (seeds < 100) return;
  ExpectEveryRuleMet(coverage);
  EXPECT_GT(coverage.crashes_in_recovery, 0);
  EXPECT_GT(coverage.unacknowledged_survivors, 0);
  EXPECT_GT(coverage.clock_moves, 0);
  EXPECT_GT(coverage.statuses[Status::kUnauthorized], 0);
  for (int code = 0; code <= static_cast<int>(Status::kNotFound); ++code) {
    EXPECT_GT(coverage.statuses[static_cast<Status>(code)], 0)
        << "never met " << StatusName(static_cast<Status>(code));
  }
}

TEST(Simulation, ASeedRepeatsItsRun) {
  const auto run = [] {
    FakeDisk disk;
    Coverage coverage;
    EXPECT_TRUE(Simulate({.seed = 7}, {&disk}, coverage).ok());
    return disk.blocks;
  };
  const auto blocks = run();
  EXPECT_FALSE(blocks.empty());
  EXPECT_TRUE(blocks == run());
}

}  // namespace
}  // namespace hotledger
