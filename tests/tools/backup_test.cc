#include <fmt/core.h>

#include <filesystem>

#include "tests/support/program.h"

namespace hotledger {
namespace {

class BackupTest : public testing::Test {
 protected:
  BackupTest() { Fund(*ledger, "a", kMaxAmount); }

  void Spend(int count) {
    Batch batch;
    for (int i = 0; i < count; ++i) batch.Add(Deduct{fmt::format("key-{}", next_key++), "a", 1});
    ledger->Run(std::move(batch));
  }
  Outcome BackUp() const { return Hotledger(Words{"backup", copy} + daemon.location()); }
  Outcome RestoreTo(const std::string& name) const {
    return Hotledger({"restore", copy, "--data", scratch / name});
  }

  TestDaemon daemon;
  std::unique_ptr<Ledger> ledger = daemon.Client();
  ScratchFolder scratch;
  std::string copy = scratch / "copy";
  int next_key = 0;
};

TEST_F(BackupTest, HoldsAllThatWasAcknowledgedWhileWritesGoOn) {
  Spend(100'000);
  std::jthread writer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) Spend(50);
  });
  ASSERT_EQ(BackUp().status, 0);
  const Reply before = ledger->Run(Statement{"a", 3});
  ASSERT_EQ(BackUp().status, 0);
  writer = {};

  EXPECT_HAS(RestoreTo("new").errors, "created a new ledger");
  const auto restored = OpenLedger(scratch / "new").value();
  EXPECT_EQ(JsonOf(restored->Run(Statement{"a", 3, before.lines[0].seq + 1})), JsonOf(before));
  EXPECT_TRUE(restored->Run(Deduct{"key-7", "a", 1}).replayed);
  const auto was = ledger->Run(Blocks{1}).piece;
  const auto is = restored->Run(Blocks{1}).piece;
  EXPECT_EQ(is->ledger, was->ledger);
  EXPECT_NE(is->history, was->history);
}

TEST_F(BackupTest, AddsOnlyWhatIsNewEvenAfterAnInterruptedRun) {
  EXPECT_HAS(BackUp().output, "2 entries, 2 of them new");
  EXPECT_HAS(BackUp().output, "2 entries, 0 of them new");
  std::ofstream(copy + "/000001.blocks", std::ios::app) << "left by a run that was killed";
  EXPECT_HAS(RestoreTo("first").output, "restored: 2 entries");
  Spend(5);
  EXPECT_HAS(BackUp().output, "7 entries, 5 of them new");
  EXPECT_HAS(RestoreTo("second").output, "restored: 7 entries");
}

TEST_F(BackupTest, NeverMixesTwoLedgersOrTwoHistories) {
  ASSERT_EQ(BackUp().status, 0);
  ASSERT_EQ(RestoreTo("fork").status, 0);
  Spend(1);
  ASSERT_EQ(BackUp().status, 0);
  const Words back_up_fork = {"backup", copy, "--data", scratch / "fork"};
  EXPECT_HAS(Hotledger(back_up_fork).errors, "entries that this ledger lacks");
  for (const char* key : {"x", "y"}) Hotledger({"cancel", key, "--data", scratch / "fork"});
  EXPECT_HAS(Hotledger(back_up_fork).errors, "entries that this ledger lacks");
  Hotledger({"open", "a", "--data", scratch / "other"});
  EXPECT_HAS(Hotledger({"backup", copy, "--data", scratch / "other"}).errors, "another ledger");
  EXPECT_HAS(Hotledger(Words{"backup", scratch / "other"} + daemon.location()).errors,
             "is not a backup");
  EXPECT_HAS(RestoreTo("whole").output, "restored: 3 entries");
}

TEST_F(BackupTest, ARestoreNeverOverwritesAndNeverServesADamagedBackup) {
  Spend(1000);
  ASSERT_EQ(BackUp().status, 0);
  Hotledger({"open", "mine", "--data", scratch / "taken"});
  EXPECT_HAS(RestoreTo("taken").errors, "never overwrites");
  EXPECT_EQ(Hotledger({"balance", "mine", "--data", scratch / "taken"}).status, 0);

  for (const std::string& file : {copy + "/000001.blocks", copy + "/BACKUP"}) {
    const std::string bytes = ReadFile(file);
    std::string flipped = bytes;
    flipped[bytes.size() / 2] ^= 1;
    for (const std::string& harmed : {flipped, bytes.substr(0, bytes.size() - 1)}) {
      WriteFile(file, harmed);
      const Outcome outcome = RestoreTo("new");
      EXPECT_EQ(outcome.status, 1);
      EXPECT_HAS(outcome.errors, file);
      EXPECT_HAS(OpenLedger(scratch / "new").status().ToString(), "did not finish");
    }
    WriteFile(file, bytes);
  }
  EXPECT_EQ(RestoreTo("new").status, 0);
}

TEST_F(BackupTest, VerifyNamesDamageAndRebuildMendsWhatIsDerived) {
  daemon.Stop(SIGTERM);
  WriteFile(daemon.data() + "/derived/CURRENT", "damaged");
  const Words data = {"--data", daemon.data()};
  const Outcome damaged = Hotledger(Words{"verify"} + data);
  EXPECT_EQ(damaged.status, 1);
  EXPECT_HAS(damaged.errors, "hotledger rebuild");
  EXPECT_EQ(Hotledger(Words{"totals"} + data).status, 3);
  EXPECT_HAS(Hotledger(Words{"rebuild"} + data).output, "rebuilt: 2 entries");
  EXPECT_EQ(Hotledger(Words{"verify"} + data).status, 0);
}

}  // namespace
}  // namespace hotledger
