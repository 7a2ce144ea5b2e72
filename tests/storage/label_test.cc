// What the labels of ledgers, backups and clusters carry: the format, and the mark of a test clock.

#include <filesystem>

#include "storage/rocksdb/rocks_store.h"
#include "tests/support/folder_contents.h"
#include "tests/support/test_cluster.h"

namespace hotledger {
namespace {

class LabelTest : public testing::Test {
 protected:
  static constexpr Time kStart = std::chrono::sys_days(std::chrono::year(2030) / 1 / 2);

  static std::optional<Time> TestClockOf(const std::string& folder) {
    return OpenStore(folder, {.access = StoreAccess::kRead}).value()->identity().test_clock;
  }

  static std::string FormatIn(const std::string& label) {
    const std::string text = ReadFile(label);
    return text.substr(text.find("format "), 8);
  }

  const Words test_clock = {"--test-clock", "2030-01-02T00:00:00Z"};
  const std::string newest = fmt::format("format {}", kFormatVersion);
  ScratchFolder scratch;
  std::string ledger = scratch / "ledger";
  std::string backup = scratch / "backup";
};

TEST_F(LabelTest, OlderLedgerIsRelabelledOnlyWhenWritten) {
  std::filesystem::copy(HOTLEDGER_SOURCE_DIR "/tests/released/format-1", scratch / "",
                        std::filesystem::copy_options::recursive);
  const auto before = ContentsOf(ledger);
  EXPECT_HAS(Hotledger({"verify", "--data", ledger}).output, "sound");
  EXPECT_EQ(Hotledger({"backup", backup, "--data", ledger}).status, 0);
  EXPECT_EQ(ContentsOf(ledger), before);

  EXPECT_EQ(Hotledger({"open", "new", "--data", ledger}).status, 0);
  EXPECT_EQ(FormatIn(ledger + "/LEDGER"), newest);
  EXPECT_EQ(Hotledger({"backup", backup, "--data", ledger}).status, 0);
  EXPECT_EQ(FormatIn(backup + "/LABEL"), newest);
  EXPECT_EQ(Hotledger({"restore", backup, "--data", scratch / "copy"}).status, 0);
  EXPECT_EQ(FormatIn(scratch / "copy/LEDGER"), newest);
}

TEST_F(LabelTest, TestClockLastsThroughReopeningRebuildAndRestore) {
  ASSERT_EQ(Hotledger(Words{"open", "a", "--data", ledger} + test_clock).status, 0);
  EXPECT_EQ(Hotledger({"open", "b", "--data", ledger}).status, 0);
  EXPECT_EQ(
      Hotledger({"open", "c", "--data", ledger, "--test-clock", "2040-01-01T00:00:00Z"}).status, 0);
  EXPECT_EQ(Hotledger({"rebuild", "--data", ledger, "--trust-journal-end"}).status, 0);
  EXPECT_EQ(TestClockOf(ledger), kStart);

  const TestDaemon daemon(test_clock);
  daemon.Tell({"open", "a"});
  daemon.Tell({"backup", backup});
  ASSERT_EQ(Hotledger({"restore", backup, "--data", scratch / "copy"}).status, 0);
  EXPECT_EQ(TestClockOf(scratch / "copy"), kStart);
}

TEST_F(LabelTest, TestClockIsRefusedOnAnyOtherLedgerAndChangesNothing) {
  ASSERT_EQ(Hotledger({"open", "a", "--data", ledger}).status, 0);
  ASSERT_EQ(Hotledger({"backup", backup, "--data", ledger}).status, 0);
  const auto before = ContentsOf(scratch / "");
  const Words data = {"--data", ledger};
  for (const Words& words :
       {Words{"open", "b"} + data, Words{"verify"} + data, Words{"rebuild"} + data,
        Words{"export"} + data, Words{"serve", "--listen", "127.0.0.1:0"} + data,
        Words{"restore", backup, "--data", scratch / "copy"}}) {
    const Outcome outcome = Hotledger(words + test_clock);
    EXPECT_EQ(outcome.status, 2) << words[0];
    EXPECT_HAS(outcome.errors, "runs on the real clock");
  }
  EXPECT_TRUE(absl::IsInvalidArgument(OpenLedger(ledger, {.test_clock = kStart}).status()));
  for (const char* time : {"soon", "9999-01-01T00:00:00Z"})
    EXPECT_EQ(Hotledger({"open", "a", "--data", scratch / "new", "--test-clock", time}).status, 2);
  EXPECT_EQ(ContentsOf(scratch / ""), before);
}

TEST_F(LabelTest, NodeThatJoinsAClusterGetsItsTestClock) {
  TestCluster cluster(1);
  cluster.node_flags = test_clock;
  cluster.Start(0);
  cluster.node_flags = {};
  cluster.Start(1);
  cluster.Stop(1, SIGTERM);
  EXPECT_EQ(TestClockOf(cluster.data(1)), kStart);
}

}  // namespace
}  // namespace hotledger
