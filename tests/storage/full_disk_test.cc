// The program on a disk that is full or read-only.

#include <filesystem>

#include "tests/support/small_disk.h"

namespace hotledger {
namespace {

class FullDiskTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!disk.mounted()) GTEST_SKIP() << "this system allows no user namespaces";
    ASSERT_EQ(OnFolder({"open", "a"}).status, 0);
    ASSERT_EQ(OnFolder({"credit", "a", "100", "--key", "fund"}).status, 0);
  }

  Outcome OnFolder(const Words& words) const {
    return disk.Hotledger(words + Words{"--data", data});
  }
  Outcome OnDaemon(const Words& words) const {
    return RunProgram(Words{"timeout", "20", kProgram} + words + Words{"--server", daemon.address});
  }

  std::unique_ptr<Ledger> Serve() {
    daemon = Daemon::Start(disk.program(), {"--data", data, "--listen", "127.0.0.1:0"}, kToken,
                           scratch / "log")
                 .value();
    return Connect(daemon.address, {.token = kToken, .retry_share = 0}).value();
  }
  bool Logs(std::string_view text) const {
    return Eventually([&] { return ReadFile(scratch / "log").find(text) != std::string::npos; });
  }

  void ExpectOnlyWritesToFail() const {
    EXPECT_HAS(OnFolder({"verify"}).output, "sound");
    EXPECT_HAS(OnFolder({"balance", "a"}).output, "100");
    EXPECT_HAS(OnFolder({"statement", "a"}).output, "fund");
    EXPECT_HAS(OnFolder({"export"}).output, "100");
    EXPECT_HAS(OnFolder({"feed"}).output, "fund");
    EXPECT_EQ(OnFolder({"backup", scratch / "backup"}).status, 0);
    EXPECT_EQ(Hotledger({"restore", scratch / "backup", "--data", scratch / "copy"}).status, 0);
    EXPECT_HAS(Hotledger({"balance", "a", "--data", scratch / "copy"}).output, "100");

    const Outcome refused = OnFolder({"deduct", "a", "1", "--key", "k"});
    EXPECT_EQ(refused.status, 3);
    EXPECT_HAS(refused.output + refused.errors, "read-only");
  }

  ScratchFolder scratch;
  SmallDisk disk;
  std::string data = disk / "ledger";
  Daemon daemon;
};

TEST_F(FullDiskTest, VerifyBackupExportAndReadsWorkOnAFullDisk) {
  disk.LeaveFree(0);
  ExpectOnlyWritesToFail();
}

TEST_F(FullDiskTest, VerifyBackupExportAndReadsWorkOnAReadOnlyDisk) {
  disk.MakeReadOnly();
  ExpectOnlyWritesToFail();
}

TEST_F(FullDiskTest, DaemonStartsOnAReadOnlyDiskAndWritesOnceItCan) {
  disk.MakeReadOnly();
  const auto ledger = Serve();
  EXPECT_EQ(BalanceOf(*ledger, "a"), 100);
  EXPECT_EQ(OnDaemon({"deduct", "a", "1", "--key", "k"}).status, 3);
  EXPECT_TRUE(Logs("refusing new writes, because " + data + " can't be written"));

  disk.Repair();
  EXPECT_TRUE(Eventually([&] { return ledger->Run(Deduct{"k", "a", 1}).ok(); }));
  EXPECT_EQ(daemon.process->Stop(SIGTERM), 0);
  EXPECT_HAS(OnFolder({"verify"}).output, "3 entries");
}

TEST_F(FullDiskTest, RefusingWritesForSpaceIsLoggedAndSoIsResuming) {
  const auto ledger = Serve();
  disk.LeaveFree(0);
  int opened = 0;
  const auto write = [&] { return ledger->Run(Open{std::to_string(opened++)}).status; };
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // Free space is cached for 10 ms.
  EXPECT_EQ(write(), Status::kOverloaded);
  EXPECT_TRUE(Logs("refusing new writes, because the disk of " + data + " has only 0 MB free"));
  EXPECT_EQ(OnDaemon({"backup", scratch / "backup"}).status, 0);

  disk.Repair();
  EXPECT_TRUE(Eventually([&] { return write() == Status::kOk; }));
  EXPECT_TRUE(Logs("accepting writes again"));
}

TEST_F(FullDiskTest, TokensRevokedOnAFullDiskStayRevokedAfterACrash) {
  Serve();
  Words tokens;
  for (const char* name : {"first", "second"}) {
    const std::string line = OnDaemon({"token", "add", name, "--role", "read"}).output;
    tokens.push_back(line.substr(0, line.find('\n')));
  }
  for (const char* name : {"first", "second"}) {
    disk.LeaveFree(0);
    const Outcome outcome = OnDaemon({"token", "revoke", name, "--timeout", "2"});
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
  }
  daemon.process->Stop(SIGKILL);
  disk.LeaveFree(0);
  EXPECT_EQ(BalanceOf(*Serve(), "a"), 100);
  for (const std::string& token : tokens)
    EXPECT_TRUE(absl::IsUnauthenticated(Connect(daemon.address, {.token = token}).status()));
}

// Runs a command under a time limit, so that a hang fails the test.
Outcome WithTimeLimit(const TestDaemon& daemon, const Words& words) {
  return RunProgram(Words{"timeout", "20", kProgram} + words + daemon.location());
}

TEST(UnwritablePolicy, RevokedTokenStopsAtOnceAndIsStoredLater) {
  TestDaemon daemon;
  const std::string token = daemon.AddToken("shop", "admin");
  const auto refused = [&] {
    return absl::IsUnauthenticated(Connect(daemon.address(), {.token = token}).status());
  };
  const std::string draft = daemon.data() + "/POLICY.new";
  std::filesystem::remove(draft);
  std::filesystem::create_directory(draft);
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Outcome outcome = WithTimeLimit(daemon, {"token", "revoke", "shop", "--timeout", "5"});
    ASSERT_EQ(outcome.status, 3);
    EXPECT_HAS(outcome.errors, "now refuses the token \"shop\", but could not store that");
    EXPECT_HAS(outcome.errors, draft);
    EXPECT_TRUE(refused());
  }
  EXPECT_HAS(WithTimeLimit(daemon, {"token", "revoke", "startup"}).errors, "the last admin token");
  EXPECT_EQ(WithTimeLimit(daemon, {"token", "add", "other", "--role", "read"}).status, 3);

  std::filesystem::remove(draft);
  EXPECT_TRUE(Eventually([&] { return daemon.log().find("is now stored") != std::string::npos; }));
  daemon.Stop(SIGKILL);
  daemon.Start();
  EXPECT_TRUE(refused());
}

TEST(UnwritablePolicy, RequestWhoseOutcomeStaysUnknownEndsAtItsTimeout) {
  const TestDaemon daemon;
  WriteFile(daemon.data() + "/POLICY", "damaged");
  const Outcome outcome = WithTimeLimit(daemon, {"flow", "--rate", "5", "--timeout", "1"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_HAS(outcome.errors, "gave up after 1000 ms");
}

}  // namespace
}  // namespace hotledger
