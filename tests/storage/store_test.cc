// Holds the fake store and the real one to the same behaviour.

#include <fmt/core.h>

#include <filesystem>

#include "engine/records.h"
#include "storage/rocksdb/rocks_store.h"
#include "tests/support/fake_disk.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

using Texts = std::vector<std::string>;

class StoreTest : public testing::TestWithParam<const char*> {
 protected:
  StoreTest() {
    if (std::string_view(GetParam()) == "Fake") {
      disk = std::make_unique<FakeDisk>();
    } else {
      disk = std::make_unique<FaultyDisk>(FaultyDisk::Fault::kPowerCut);
    }
    store = disk->Open().value();
  }

  void CutPower() {
    disk->Crash();
    store.reset();
    disk->Restart(dice);
    store = disk->Open().value();
  }

  static std::string BlockOf(Seq first, Seq last) {
    std::string block(BytesOf(BlockHeader{.first_seq = first}));
    for (Seq seq = first; seq <= last; ++seq) AppendText(block, "entry");
    return block;
  }

  absl::Status Append(Seq first, Seq last) const {
    const std::string block = BlockOf(first, last);
    return store->AppendBlocks(std::vector<StoredBlock>{{first, last, block}});
  }

  static Store::Visit Into(Texts& texts) {
    return [&texts](std::string_view bytes) {
      texts.emplace_back(bytes);
      return absl::OkStatus();
    };
  }

  Texts Values(std::string_view first, std::string_view last, size_t limit = SIZE_MAX) const {
    Texts values;
    EXPECT_TRUE(store
                    ->ScanRecords(first, last, limit,
                                  [&](std::string_view, std::string_view value) {
                                    return Into(values)(value);
                                  })
                    .ok());
    return values;
  }

  Dice dice{1};
  std::unique_ptr<Disk> disk;
  std::unique_ptr<Store> store;
};

TEST_P(StoreTest, AppendedBlocksSurviveAndAreFoundBySeq) {
  std::string block;
  EXPECT_FALSE(store->FindBlock(INT64_MAX, block).value());
  const uint64_t ledger = store->identity().ledger;
  ASSERT_OK(Append(1, 3));
  ASSERT_OK(Append(4, 299));
  ASSERT_OK(Append(300, 300));
  CutPower();

  EXPECT_EQ(store->identity().ledger, ledger);
  EXPECT_TRUE(store->GetBlock(4, block).value() && block == BlockOf(4, 299));
  EXPECT_FALSE(store->GetBlock(5, block).value());
  EXPECT_TRUE(store->FindBlock(3, block).value() && block == BlockOf(1, 3));
  EXPECT_TRUE(store->FindBlock(INT64_MAX, block).value() && block == BlockOf(300, 300));
  Texts blocks;
  ASSERT_OK(store->ScanBlocks(2, 300, Into(blocks)));
  EXPECT_EQ(blocks, (Texts{BlockOf(4, 299), BlockOf(300, 300)}));
  EXPECT_EQ(store->ScanBlocks(1, 300, [](std::string_view) { return absl::CancelledError(); }),
            absl::CancelledError());
}

TEST_P(StoreTest, TakesNoMoreAfterAFailedAppend) {
  ASSERT_OK(Append(1, 1));
  disk->Arm(1);
  EXPECT_FALSE(Append(2, 2).ok());
  EXPECT_FALSE(Append(2, 2).ok());
  CutPower();
  std::string block;
  EXPECT_TRUE(store->GetBlock(1, block).value());
}

TEST_P(StoreTest, ErasedRecordsStayGoneOnceSynced) {
  ASSERT_OK(store->PutRecords({{"a", "1"}, {"b", "2"}}));
  ASSERT_OK(store->SyncRecords());
  ASSERT_OK(store->EraseRecords(Texts{"a", "never there"}));
  EXPECT_EQ(Values("a", "z"), Texts{"2"});
  ASSERT_OK(store->SyncRecords());
  CutPower();
  EXPECT_EQ(Values("a", "z"), Texts{"2"});
}

TEST_P(StoreTest, RecordsAreOrderedAndSurviveOnceSynced) {
  ASSERT_OK(store->PutRecords({{"b", "old"}, {"a", "1"}, {"b\xFF", "3"}, {"c", "4"}}));
  ASSERT_OK(store->PutRecords({{"b", "2"}}));
  EXPECT_EQ(Values("a", "b"), (Texts{"1", "2"}));
  ASSERT_OK(store->SyncRecords());
  ASSERT_OK(store->PutRecords({{"x", "both"}, {"y", "or neither"}}));
  CutPower();
  EXPECT_EQ(Values("b", "c"), (Texts{"2", "3", "4"}));
  EXPECT_EQ(Values("a", "c", 1), Texts{"1"});
  EXPECT_NE(Values("x", "y").size(), 1U);
}

TEST_P(StoreTest, PagesSurviveUntilTheirSetIsDropped) {
  const std::vector<std::string_view> pages = {"first", "", "third"};
  for (const Store::PageSet set : {0, 1, 2, 5}) ASSERT_OK(store->AddPages(set, 0, pages));
  ASSERT_OK(store->AddPages(1, 3, pages));
  CutPower();
  ASSERT_OK(store->KeepOnlyPageSets(std::vector<Store::PageSet>{1, 2}));

  Texts read;
  ASSERT_OK(store->ScanPages(1, 1, 3, Into(read)));
  EXPECT_EQ(read, (Texts{"", "third", "first"}));
  EXPECT_TRUE(absl::IsDataLoss(store->ScanPages(2, 0, 4, Into(read))));
  std::string page;
  EXPECT_TRUE(absl::IsDataLoss(store->GetPage(0, 0, page)));
  EXPECT_TRUE(absl::IsDataLoss(store->GetPage(5, 0, page)));
  ASSERT_OK(store->AddPages(5, 0, std::vector<std::string_view>{"again"}));
  ASSERT_OK(store->GetPage(5, 0, page));
  EXPECT_EQ(page, "again");
}

INSTANTIATE_TEST_SUITE_P(, StoreTest, testing::Values("Fake", "Rocks"),
                         [](const auto& one) { return std::string(one.param); });

TEST(Folder, OnlyOneLedgerAtATimeMayUseIt) {
  const ScratchFolder scratch;
  auto first = OpenLedger(scratch / "new/ledger/").value();
  EXPECT_HAS(OpenLedger(scratch / "new/ledger").status().ToString(), "already in use");
  first.reset();
  EXPECT_TRUE(OpenLedger(scratch / "new/ledger", {.create = false}).ok());
}

TEST(Folder, OneThatIsNotALedgerIsRefusedAndLeftAlone) {
  const ScratchFolder scratch;
  WriteFile(scratch / "notes.txt", "mine");
  EXPECT_HAS(OpenLedger(scratch / "").status().ToString(), "is not a ledger");
  EXPECT_HAS(OpenLedger(scratch / "notes.txt").status().ToString(), "is not a folder");
  EXPECT_HAS(OpenLedger(scratch / "missing", {.create = false}).status().ToString(),
             "there is no ledger");
  EXPECT_HAS(OpenLedger(scratch / "missing", {.shards = -1}).status().ToString(), "shards must be");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch / ""), {}), 1);
}

TEST(Folder, ANewerFormatIsRefused) {
  const ScratchFolder scratch;
  ASSERT_OK(OpenLedger(scratch / "ledger").status());
  WriteFile(scratch / "ledger/LEDGER",
            fmt::format("hotledger ledger format {}\nanything\n", kFormatVersion + 1));
  EXPECT_HAS(OpenLedger(scratch / "ledger").status().ToString(), "newer than this hotledger");
}

TEST(Folder, OpeningItForEachCommandDoesNotPileUpFiles) {
  const ScratchFolder scratch;
  for (int i = 0; i < 60; ++i)
    ASSERT_EQ(OpenLedger(scratch / "ledger").value()->Run(Cancel{std::to_string(i)}).seq, i + 1);
  EXPECT_LT(std::distance(std::filesystem::recursive_directory_iterator(scratch / "ledger"), {}),
            50);
  EXPECT_EQ(OpenLedger(scratch / "ledger").value()->Run(Lookup{"3"}).reply->seq, 4);
}

}  // namespace
}  // namespace hotledger
