// A store that is opened read-only, by choice or because its disk is full.

#include <filesystem>

#include "engine/audit.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/folder_contents.h"

namespace hotledger {
namespace {

class ReadOnlyTest : public testing::Test {
 protected:
  static constexpr Tuning kTiny = {
      .key_table_size = 16, .key_page_size = 16, .checkpoint_entries = 40};
  static constexpr int kDeducts = 200;

  // Leaves key runs, a checkpoint and a write-ahead log, on a disk that is then full.
  void SetUp() override {
    const auto ledger = LedgerOn(disk.Open(), kTiny);
    Fund(*ledger, "a", 1000);
    for (int i = 0; i < kDeducts; ++i) ASSERT_TRUE(Spend(*ledger, i).ok());
  }

  static Reply Spend(Ledger& ledger, int number) {
    const std::string key = std::to_string(number);
    return ledger.Run(Deduct{key, "a", 1});
  }

  std::unique_ptr<Ledger> OpenOnFullDisk() {
    disk.SetFreeBytes(0);
    disk.SetAccess(StoreAccess::kWriteIfPossible);
    return LedgerOn(disk.Open(), kTiny);
  }

  absl::Status Verify() {
    disk.SetAccess(StoreAccess::kRead);
    ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, disk.Open());
    return Audit::Run(*store, kTiny, /*settle=*/false, nullptr).status();
  }

  // Reads and audits on the full disk, which must change no file, and then frees space and writes.
  void ExpectReadsAndThenWrites() {
    const auto before = ContentsOf(disk.folder());
    disk.SetFreeBytes(0);
    ASSERT_OK(Verify());
    auto ledger = OpenOnFullDisk();
    EXPECT_EQ(BalanceOf(*ledger, "a"), 1000 - kDeducts);
    EXPECT_TRUE(Spend(*ledger, 0).replayed);
    EXPECT_EQ(Spend(*ledger, kDeducts).status, Status::kOverloaded);
    EXPECT_EQ(ContentsOf(disk.folder()), before);

    std::jthread reader([&](const std::stop_token& stop) {
      while (!stop.stop_requested())
        EXPECT_EQ(ledger->Run(Balance{"a", 102}).accounts.at(0).balance, 900);
    });
    disk.SetFreeBytes(uint64_t{1} << 30);
    EXPECT_TRUE(Eventually([&] { return Spend(*ledger, kDeducts).ok(); }));
    for (int i = 0; i < 2 * kDeducts; ++i) ASSERT_TRUE(Spend(*ledger, i).ok());
    reader = {};
    EXPECT_EQ(BalanceOf(*ledger, "a"), 1000 - 2 * kDeducts);
    ledger.reset();
    ASSERT_OK(Verify());
  }

  FaultyDisk disk{FaultyDisk::Fault::kNoSpace};
};

TEST_F(ReadOnlyTest, FullDiskServesReadsAndThenWritesWithoutARestart) {
  ExpectReadsAndThenWrites();
}

TEST_F(ReadOnlyTest, MissingDerivedStateIsMadeInMemory) {
  std::filesystem::remove_all(disk.folder() + "/derived");
  ExpectReadsAndThenWrites();
}

TEST_F(ReadOnlyTest, TornManifestsAreRepairedInMemory) {
  for (const auto& file : std::filesystem::recursive_directory_iterator(disk.folder())) {
    if (!file.path().filename().string().starts_with("MANIFEST-")) continue;
    // A whole record of two bytes, with a wrong checksum.
    WriteFile(file.path(), ReadFile(file.path()) + std::string("torn\2\0\1xy", 9));
  }
  ExpectReadsAndThenWrites();
}

TEST_F(ReadOnlyTest, PageFilesLeftByACrashAreDeletedOnceThereIsSpace) {
  for (int set = 0; set < 500; ++set) {
    const std::string path = fmt::format("{}/derived/{:06}.pages", disk.folder(), set);
    if (!std::filesystem::exists(path)) WriteFile(path, "unfinished");
  }
  ExpectReadsAndThenWrites();
}

TEST_F(ReadOnlyTest, OverdueHoldExpiresOnceThereIsSpace) {
  ASSERT_TRUE(LedgerOn(disk.Open(), kTiny)->Run(Hold{"h", {{"a", kOutside, 5}}, 1000}).ok());
  const auto ledger = OpenOnFullDisk();
  std::this_thread::sleep_for(std::chrono::milliseconds(1100));
  EXPECT_EQ(ledger->Run(Balance{"a"}).accounts.at(0).held, 5);
  disk.SetFreeBytes(uint64_t{1} << 30);
  EXPECT_TRUE(Eventually([&] { return ledger->Run(Balance{"a"}).accounts.at(0).held == 0; }));
}

TEST_F(ReadOnlyTest, AuditChangesNothingOnAWritableDisk) {
  const auto before = ContentsOf(disk.folder());
  ASSERT_OK(Verify());
  EXPECT_EQ(ContentsOf(disk.folder()), before);
}

TEST_F(ReadOnlyTest, LostEntriesAreReportedUnderTheFoldersUsualPath) {
  for (const auto& file : std::filesystem::directory_iterator(disk.folder() + "/journal")) {
    if (file.path().extension() == ".log") WriteFile(file.path(), "");
  }
  EXPECT_HAS(Verify().ToString(), disk.folder() + "/journal ends here");
}

}  // namespace
}  // namespace hotledger
