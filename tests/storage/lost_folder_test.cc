// A ledger whose folder is deleted, moved or replaced while it runs.

#include <filesystem>

#include "storage/backup/backup.h"
#include "storage/rocksdb/rocks_store.h"
#include "tests/support/folder_contents.h"
#include "tests/support/test_cluster.h"

namespace hotledger {
namespace {

// Whether the child process `pid` ends within a second. It is left for its owner to wait for.
bool EndsWithinASecond(pid_t pid) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (ReadFile(fmt::format("/proc/{}/stat", pid)).find(") Z ") == std::string::npos) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

TEST(LostFolder, IdleDaemonStopsWithinASecondOfLosingAnyPart) {
  for (const char* part : {"", "/LEDGER", "/HEAD", "/journal", "/derived"}) {
    const TestDaemon daemon;
    std::filesystem::remove_all(daemon.data() + part);
    ASSERT_TRUE(EndsWithinASecond(daemon.pid())) << part;
    EXPECT_EQ(daemon.Wait(), 2);  // The systemd unit does not restart after this status.
    EXPECT_HAS(daemon.log(), "was deleted or moved");
    EXPECT_FALSE(std::filesystem::exists(daemon.data() + part));
  }
}

TEST(LostFolder, DaemonLeavesABackupThatIsRestoredInItsPlaceAlone) {
  const TestDaemon daemon;
  const ScratchFolder scratch;
  const auto client = daemon.Client(std::chrono::seconds(2));
  Fund(*client, "a", 100);
  daemon.Tell({"backup", scratch / "backup"});
  ASSERT_TRUE(client->Run(Deduct{"before", "a", 1}).ok());

  daemon.Pause();  // So that it can't notice until the other ledger is in place.
  std::filesystem::rename(daemon.data(), scratch / "moved");
  ASSERT_EQ(Hotledger({"restore", scratch / "backup", "--data", daemon.data()}).status, 0);
  const auto restored = ContentsOf(daemon.data());
  std::jthread writer([&] { EXPECT_FALSE(client->Run(Deduct{"after", "a", 1}).ok()); });
  kill(daemon.pid(), SIGCONT);
  ASSERT_TRUE(EndsWithinASecond(daemon.pid()));

  EXPECT_EQ(ContentsOf(daemon.data()), restored);
  EXPECT_HAS(Hotledger({"verify", "--data", daemon.data()}).output, "sound");
  EXPECT_HAS(Hotledger({"verify", "--data", scratch / "moved"}).output, "sound");
  EXPECT_EQ(Hotledger({"lookup", "before", "--data", scratch / "moved"}).status, 0);
}

TEST(LostFolder, StoreWritesOnlyToItsOwnFolderEvenBeforeItNotices) {
  const ScratchFolder scratch;
  const auto store = OpenStore(scratch / "ledger", {.create = true}).value();
  std::filesystem::rename(scratch / "ledger", scratch / "moved");
  ASSERT_OK(OpenLedger(scratch / "ledger").status());
  const auto other = ContentsOf(scratch / "ledger");

  ASSERT_OK(store->PutRecords({{"key", "value"}}));
  ASSERT_OK(store->SyncRecords());
  ASSERT_OK(store->AddPages(1, 0, std::vector<std::string_view>{"page"}));
  EXPECT_EQ(ContentsOf(scratch / "ledger"), other);
  EXPECT_TRUE(std::filesystem::exists(scratch / "moved/derived/000001.pages"));
}

TEST(LostFolder, EmbeddedLedgerAcknowledgesNoWriteAfterward) {
  namespace fs = std::filesystem;
  const std::vector<std::function<void(const std::string&)>> losses = {
      [](const std::string& folder) { fs::remove_all(folder); },
      [](const std::string& folder) { fs::rename(folder, folder + ".moved"); },
      [](const std::string& folder) {
        fs::rename(folder + "/journal", folder + "/old");
        fs::copy(folder + "/old", folder + "/journal");
      }};
  for (const auto& lose : losses) {
    const ScratchFolder scratch;
    const auto ledger = OpenLedger(scratch / "ledger").value();
    Fund(*ledger, "a", 100);
    lose(scratch / "ledger");
    const Reply reply = ledger->Run(Deduct{"k", "a", 1});
    EXPECT_EQ(reply.status, Status::kOutcomeUnknown);
    EXPECT_HAS(reply.message, "was deleted or moved");
  }
}

TEST(LostFolder, EmbeddedLedgerStopsAnsweringReadsWithinASecond) {
  const ScratchFolder scratch;
  const auto ledger = OpenLedger(scratch / "ledger").value();
  Fund(*ledger, "a", 100);
  std::filesystem::remove_all(scratch / "ledger");
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_EQ(ledger->Run(Balance{"a"}).status, Status::kOutcomeUnknown);
}

TEST(LostFolder, BackupWhoseFolderIsReplacedFailsAndLeavesTheNewOneAlone) {
  const ScratchFolder scratch;
  const auto ledger = OpenLedger(scratch / "ledger").value();
  Fund(*ledger, "a", 100);
  const auto report =
      Backup(*ledger, scratch / "backup", {.progress = [&](Seq /*done*/, Seq /*total*/) {
        std::filesystem::rename(scratch / "backup", scratch / "moved");
        std::filesystem::create_directory(scratch / "backup");
      }});
  EXPECT_HAS(report.status().ToString(), "was deleted or moved");
  EXPECT_TRUE(std::filesystem::is_empty(scratch / "backup"));
}

TEST(LostFolder, LeaderStopsAndAStandbyTakesOver) {
  TestCluster cluster(1);
  cluster.Start(0);
  cluster.Start(1);
  const auto client = cluster.Client();
  Fund(*client, "a", 100);
  const size_t leader = cluster.Leader();
  std::filesystem::rename(cluster.data(leader), cluster.data(leader) + ".moved");
  ASSERT_TRUE(Eventually(
      [&] { return cluster.log(leader).find("was deleted or moved") != std::string::npos; }));
  EXPECT_EQ(cluster.Stop(leader, 0), 2);
  EXPECT_EQ(client->Run(Deduct{"k", "a", 1}).accounts.at(0).balance, 99);
}

}  // namespace
}  // namespace hotledger
