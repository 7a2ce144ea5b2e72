// The simulator's checks, on real RocksDB and a file system that fails.

#include <fmt/core.h>

#include <atomic>

#include "tests/support/faulty_disk.h"
#include "tests/support/simulator.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

using Fault = FaultyDisk::Fault;

// Runs one scenario again and again, moving the fault `stride` steps later each time, until the
// scenario ends before the fault strikes.
void StrikeInTurn(Fault fault, int64_t stride) {
  Coverage coverage;
  int64_t struck = 0;
  for (int64_t nth = 1; coverage.faults == struck; nth += stride, ++struck) {
    FaultyDisk disk(fault);
    ASSERT_OK(Simulate({.seed = 5, .steps = 100, .first_fault = nth}, {&disk}, coverage))
        << "at step " << nth;
  }
  EXPECT_GT(struck, 20);
}

void StrikeAtRandom(Fault fault, int64_t spread, int64_t faults) {
  Coverage coverage;
  for (auto seed = static_cast<uint64_t>(Setting("HOTLEDGER_FIRST_SEED", 1));
       coverage.faults < faults; ++seed) {
    FaultyDisk disk(fault);
    ASSERT_OK(Simulate({.seed = seed, .fault_spread = spread}, {&disk}, coverage))
        << "seed " << seed;
  }
  std::cout << coverage.faults << " faults, " << coverage.crashes_in_recovery
            << " of them in recovery, " << coverage.replies << " replies\n";
}

TEST(Faults, PowerCutAtEverySyncLosesNothingAcknowledged) { StrikeInTurn(Fault::kPowerCut, 1); }
TEST(Faults, IoErrorAtAnyOperationLosesNothing) {
  StrikeInTurn(Fault::kIoError, Setting("HOTLEDGER_STRIDE", 7));
}
TEST(Faults, NoSpaceAtAnyWriteLosesNothing) {
  StrikeInTurn(Fault::kNoSpace, Setting("HOTLEDGER_STRIDE", 5));
}

TEST(Faults, RandomPowerCutsNeedNoOperator) {
  StrikeAtRandom(Fault::kPowerCut, 100, Setting("HOTLEDGER_FAULTS", 60));
}
TEST(Faults, RandomIoErrorsLoseNothing) {
  StrikeAtRandom(Fault::kIoError, 600, Setting("HOTLEDGER_FAULTS", 60));
}

// This test uses the real threads, and entries so large that RocksDB flushes and changes its WAL
// meanwhile.
TEST(Faults, PowerCutUnderLoadLosesNothingAcknowledged) {
  const std::string name(128, 'n');
  const List<Leg> legs(256, {kOutside, name, 1});
  FaultyDisk disk(Fault::kPowerCut);
  Dice dice(1);
  std::atomic<Amount> acknowledged = 0;
  std::atomic<int64_t> next_key = 0;
  for (const int64_t syncs : {3, 40, 400, 700, 0}) {
    auto ledger = LedgerOn(disk.Open(), {.key_table_size = 100, .checkpoint_entries = 100});
    ASSERT_EQ(ledger->Run(Open{name}).status, Status::kOk);
    ASSERT_GE(BalanceOf(*ledger, name), acknowledged);
    if (syncs == 0) break;
    disk.Arm(syncs);
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        Reply reply;
        while ((reply = ledger->Run(Transfer{std::to_string(next_key++), legs})).ok()) {
          Amount seen = acknowledged;
          while (!acknowledged.compare_exchange_weak(seen,
                                                     std::max(seen, reply.accounts[0].balance))) {
          }
        }
        EXPECT_EQ(reply.status, Status::kOutcomeUnknown);
      });
    }
    callers.clear();
    ledger.reset();
    disk.Restart(dice);
  }
  EXPECT_GT(acknowledged, 0);
}

TEST(Faults, NearlyFullDiskRefusesWritesUntilSpaceIsFreed) {
  FaultyDisk disk(Fault::kNoSpace);
  const auto ledger = LedgerOn(disk.Open());
  Fund(*ledger, "a", 100);
  disk.SetFreeBytes(100 << 20);
  int deducted = 0;
  const auto next = [&] {
    return ledger->Run(Deduct{.key = fmt::format("k{}", deducted), .account = "a", .amount = 1});
  };
  ASSERT_TRUE(Eventually([&] { return !next().ok() || ++deducted == 100; }));
  EXPECT_EQ(next().status, Status::kOverloaded);
  EXPECT_HAS(next().message, "disk is nearly full");
  EXPECT_EQ(ledger->Run(Open{"b"}).status, Status::kOverloaded);

  EXPECT_EQ(BalanceOf(*ledger, "a"), 100 - deducted);
  EXPECT_EQ(std::ssize(ledger->Run(Statement{"a"}).lines), 1 + deducted);
  EXPECT_TRUE(ledger->Run(Credit{"fund-a", "a", 100}).replayed);

  disk.SetFreeBytes(uint64_t{1} << 30);
  Reply resumed;
  ASSERT_TRUE(Eventually([&] { return (resumed = next()).ok(); }));
  EXPECT_FALSE(resumed.replayed);  // The refusals used up no key.
}

}  // namespace
}  // namespace hotledger
