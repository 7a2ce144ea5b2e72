#include <fmt/core.h>

#include <filesystem>

#include "net/server/policy/policy.h"
#include "tests/support/folder_contents.h"
#include "tests/support/program.h"
#include "tests/support/s3_server.h"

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

  std::vector<std::string> Segments() const {
    std::vector<std::string> paths;
    for (const auto& [name, hash] : ContentsOf(copy + "/segments"))
      paths.push_back(copy + "/segments/" + name);
    return paths;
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

  EXPECT_EQ(RestoreTo("new").errors, "");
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
  WriteFile(copy + "/segments/.partial-1", "left by a run that was killed");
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

  for (const std::string& file : {Segments().at(0), copy + "/LABEL", copy + "/RANGE"}) {
    const std::string bytes = ReadFile(file);
    std::string flipped = bytes;
    flipped[bytes.size() / 2] ^= 1;
    for (const std::string& harmed : {flipped, bytes.substr(0, bytes.size() - 1)}) {
      WriteFile(file, harmed);
      const Outcome outcome = RestoreTo("new");
      EXPECT_EQ(outcome.status, 1);
      EXPECT_HAS(outcome.errors, file);
      EXPECT_FALSE(OpenLedger(scratch / "new", {.create = false}).ok());
    }
    WriteFile(file, bytes);
  }
  EXPECT_EQ(RestoreTo("new").status, 0);
}

TEST_F(BackupTest, NoticesAChangedOrMissingObjectAndIsThenNotExtended) {
  for (int run = 0; run < 3; ++run) {
    Spend(1000);
    ASSERT_EQ(BackUp().status, 0);
  }
  Spend(1);
  const auto expect_damage = [&](const std::string& named) {
    const auto before = ContentsOf(copy);
    for (const Outcome& outcome : {BackUp(), RestoreTo("new"), Hotledger({"verify", copy})}) {
      EXPECT_EQ(outcome.status, 1) << outcome.errors;
      EXPECT_HAS(outcome.errors, named);
    }
    EXPECT_EQ(ContentsOf(copy), before);
  };
  const std::vector<std::string> segments = Segments();
  ASSERT_EQ(segments.size(), 3U);
  for (size_t i = 0; i < segments.size(); ++i) {
    const std::string bytes = ReadFile(segments[i]);
    std::string flipped = bytes;
    flipped[100] ^= 1;
    for (const std::string& harmed : {flipped, ReadFile(segments[(i + 1) % 3])}) {
      WriteFile(segments[i], harmed);
      expect_damage(segments[i]);
    }
    std::filesystem::remove(segments[i]);
    expect_damage("is missing the segment that holds seq");
    WriteFile(segments[i], bytes);
  }
  EXPECT_HAS(Hotledger(Words{"backup", copy, "--quick"} + daemon.location()).output,
             "1 of them new");
}

TEST_F(BackupTest, TokensAndRateLimitsComeBackOnlyOnRequest) {
  const std::string reader = daemon.AddToken("reader", "read");
  daemon.Tell({"flow", "--rate", "123456"});
  ASSERT_EQ(BackUp().status, 0);
  ASSERT_EQ(RestoreTo("plain").status, 0);
  EXPECT_FALSE(std::filesystem::exists(scratch / "plain/POLICY"));

  TestDaemon restored;
  restored.Stop(SIGTERM);
  std::filesystem::remove_all(restored.data());
  ASSERT_EQ(Hotledger({"restore", copy, "--data", restored.data(), "--with-tokens"}).status, 0);
  restored.Start();
  EXPECT_HAS(RunProgram(Words{kProgram, "flow"} + restored.location(), "", reader).output,
             "123456");

  // A run that can't see the tokens must not leave older ones, which may since have been revoked.
  EXPECT_HAS(RunProgram(Words{kProgram, "backup", copy} + daemon.location(), "", reader).output,
             "without the tokens");
  const Outcome refused = Hotledger({"restore", copy, "--data", scratch / "new", "--with-tokens"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_HAS(refused.errors, "holds no tokens");
  EXPECT_FALSE(std::filesystem::exists(scratch / "new"));

  daemon.Stop(SIGTERM);
  ASSERT_EQ(Hotledger({"backup", copy, "--data", daemon.data()}).status, 0);
  Policy stored = UnpackPolicy(ReadFile(daemon.data() + "/POLICY")).value();
  stored.copies.clear();
  EXPECT_EQ(ReadFile(copy + "/POLICY"), PackPolicy(stored));
}

TEST_F(BackupTest, GoesToS3AndComesBack) {
  if (!HasS3Server()) GTEST_SKIP() << kNoS3;
  const S3Server server;
  copy = S3Server::Url("backups/shop");
  Spend(100);
  EXPECT_HAS(BackUp().output, "102 entries, 102 of them new");
  Spend(5);
  EXPECT_HAS(BackUp().output, "107 entries, 5 of them new");
  const std::string digest = daemon.Tell({"digest"});
  EXPECT_EQ(Hotledger({"digest", copy}).output, digest);
  EXPECT_HAS(Hotledger({"verify", copy}).output, "sound: 107 entries");
  EXPECT_EQ(RestoreTo("new").status, 0);
  EXPECT_EQ(Hotledger({"digest", "--data", scratch / "new"}).output, digest);
  EXPECT_HAS(Hotledger({"verify", S3Server::Url("nothing")}).errors, "no backup or archive");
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
