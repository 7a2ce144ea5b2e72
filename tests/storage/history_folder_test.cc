// The tiers on real files: folders as object stores, the trimmed tail, and the background threads.

#include <atomic>
#include <filesystem>
#include <thread>

#include "engine/history/archive_extent.h"
#include "storage/archive/folder_objects.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/testing.h"
#include "tests/support/tiered_node.h"

namespace hotledger {
namespace {

class HistoryFolderTest : public testing::Test {
 protected:
  // Opens the ledger again, which moves the journal's WAL into a file of its own.
  void Open() {
    store.reset();
    store = OpenStore(ledger, options).value();
    if (!made) made.emplace(store->identity().ledger);
  }
  void Write(int blocks) {
    made->Grow(blocks);
    ASSERT_OK(made->CopyTo(store->history()));
  }
  void Seal() const {
    while (store->history().SealStep().value()) {
    }
  }
  HistoryGauges Gauges() const { return store->history().gauges(TieredJournal::Clock::now()); }
  template <class Condition>
  static bool Soon(Condition holds) {
    for (int waits = 0; waits < 2000; ++waits) {
      if (holds()) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return false;
  }
  uintmax_t JournalFileBytes() const {
    uintmax_t bytes = 0;
    for (const auto& file : std::filesystem::directory_iterator(ledger + "/journal")) {
      if (std::error_code gone; file.path().extension() == ".sst") {
        const uintmax_t size = file.file_size(gone);
        if (!gone) bytes += size;
      }
    }
    return bytes;
  }

  ScratchFolder scratch;
  const std::string ledger = scratch / "ledger";
  StoreOptions options{
      .create = true, .tiers = {.segment_bytes = 2000, .seal_after = {}}, .history_threads = false};
  std::optional<MadeUpHistory> made;
  std::unique_ptr<Store> store;
};

TEST_F(HistoryFolderTest, AFolderAndTheFakeKeepTheSamePromises) {
  const std::vector<std::shared_ptr<ObjectStore>> stores = {
      OpenFolderObjects(scratch / "new/archive/", /*create=*/true).value(),
      std::make_shared<FakeObjects>()};
  for (const std::shared_ptr<ObjectStore>& objects : stores) {
    EXPECT_TRUE(NamesIn(*objects, "kept/").empty());
    for (const char* name : {"kept/b", "kept/a", "LABEL", "kept/c"}) {
      ASSERT_OK(objects->Put(name, "old"));
    }
    ASSERT_OK(objects->Put("kept/b", "012345"));
    EXPECT_EQ(NamesIn(*objects, ""), std::vector<std::string>{"LABEL"});
    EXPECT_EQ(objects->List("kept/", "kept/a", 1).value(),
              (std::vector<ObjectInfo>{{"kept/b", 6}}));
    EXPECT_EQ(objects->Get("kept/b", 1, 2).value(), "12");
    EXPECT_EQ(objects->Get("kept/b", 4, ObjectStore::kWhole).value(), "45");
    EXPECT_EQ(objects->Get("kept/b", 9, 1).value(), "");
    ASSERT_OK(objects->Delete("kept/b"));
    ASSERT_OK(objects->Delete("kept/b"));
    EXPECT_TRUE(absl::IsNotFound(objects->Get("kept/b", 0, 1).status()));
  }
}

TEST_F(HistoryFolderTest, AFolderThatIsAwayIsNeitherEmptyNorMadeAgain) {
  const auto objects = OpenFolderObjects(scratch / "archive", /*create=*/true).value();
  ASSERT_OK(objects->Put("kept/a", ""));
  std::filesystem::rename(scratch / "archive", scratch / "away");
  EXPECT_TRUE(absl::IsUnavailable(objects->Put("kept/a", "")));
  EXPECT_TRUE(absl::IsUnavailable(objects->Get("kept/a", 0, 1).status()));
  EXPECT_TRUE(absl::IsUnavailable(objects->List("kept/", "", 1).status()));
  EXPECT_TRUE(absl::IsUnavailable(objects->Delete("kept/a")));
  EXPECT_FALSE(std::filesystem::exists(scratch / "archive"));
  EXPECT_FALSE(OpenFolderObjects(scratch / "away/kept/a", /*create=*/true).ok());
}

TEST_F(HistoryFolderTest, SealingGivesTheJournalsDiskSpaceBack) {
  for (int i = 0; i < 10; ++i) {
    Open();
    Write(100);
  }
  const uintmax_t before = JournalFileBytes();
  EXPECT_TRUE(Soon([&] {
    Write(30);
    Seal();
    return JournalFileBytes() < before / 4;
  }));
  Open();
  ASSERT_OK(CompareReads(store->history(), *made, 1, made->end()));

  store.reset();
  std::filesystem::remove_all(ledger + "/history");
  EXPECT_TRUE(FailsNaming(OpenStore(ledger, options).status(), absl::StatusCode::kDataLoss,
                          ledger + "/history/segments/ is missing"));
}

TEST_F(HistoryFolderTest, BlocksThatAreSealedBeforeTheirFlushAreNotWrittenAgain) {
  options.tiers.segment_bytes = 100'000;
  Open();
  Write(1000);
  Seal();
  // Opening it again flushes all that is still in the WAL.
  Open();
  EXPECT_LT(JournalFileBytes(), options.tiers.segment_bytes / 2);
  ASSERT_OK(CompareReads(store->history(), *made, 1, made->end()));
}

TEST_F(HistoryFolderTest, HalfWrittenFilesAreDeletedUnlessTheStoreIsReadOnly) {
  Open();
  Write(50);
  Seal();
  Write(50);
  const std::string partial = ledger + "/history/segments/.partial-1-2";
  WriteFile(partial, "half");
  options.access = StoreAccess::kRead;
  Open();
  EXPECT_FALSE(store->history().SealStep().value());
  EXPECT_TRUE(absl::IsFailedPrecondition(store->history().local().Put("kept/a", "")));
  ASSERT_OK(CompareReads(store->history(), *made, 1, made->end()));
  EXPECT_TRUE(std::filesystem::exists(partial));
  options.access = StoreAccess::kWrite;
  Open();
  EXPECT_FALSE(std::filesystem::exists(partial));
}

TEST_F(HistoryFolderTest, ARestoreFromABaseOpensAndSurvivesARebuild) {
  made.emplace(7);
  made->Grow(200);
  const Seq base = made->PointUpTo(300).seq;
  const auto restore = [&](Seq seq, const absl::Status& outcome) {
    const auto copy = [&](Store& filled) {
      TieredJournal& history = filled.history();
      ASSIGN_OR_RETURN(const HistoryBase start, made->PutSnapshot(history.local(), seq));
      RETURN_IF_ERROR(history.InstallBase(start));
      return made->CopyTo(history);
    };
    return RestoreStore(ledger, {.ledger = 7}, copy, [&](Store& /*filled*/) { return outcome; });
  };
  EXPECT_TRUE(absl::IsAborted(restore(made->end(), absl::AbortedError("interrupted"))));
  ASSERT_OK(restore(base, absl::OkStatus()));
  Open();
  Seal();
  store.reset();
  ASSERT_OK(RebuildStore(ledger, /*trust_journal_end=*/false, [&](Store& filled) {
    return CompareReads(filled.history(), *made, base, made->end());
  }));
  Open();
  ASSERT_OK(CompareReads(store->history(), *made, base, made->end()));
  EXPECT_EQ(NamesIn(store->history().local(), kSnapshotFolder).size(), 1U);
}

TEST_F(HistoryFolderTest, ThreadsSealAndUploadAndAStopUploadsTheRest) {
  options.history_threads = true;
  options.archive = OpenFolderObjects(scratch / "archive", /*create=*/true).value();
  Open();
  Write(100);
  EXPECT_TRUE(Soon([&] { return Gauges().sealed_seq > 0; }));
  EXPECT_TRUE(std::filesystem::is_empty(scratch / "archive"));
  store->history().SetLeading(true);
  EXPECT_TRUE(Soon([&] { return Gauges().archived_seq > 0; }));
  Write(1);
  store.reset();
  ArchiveExtent extent;
  ASSERT_OK(extent.Survey(*options.archive));
  EXPECT_EQ(extent.end_seq, made->end());
}

TEST_F(HistoryFolderTest, AStalledArchiveHoldsUpNeitherSealingNorAStop) {
  struct Stalled : FakeObjects {
    Stalled() {
      before_call = [this] { cancelled.wait(false); };
    }
    void Cancel() override {
      cancelled = true;
      cancelled.notify_all();
    }
    std::atomic<bool> cancelled = false;
  };
  options.history_threads = true;
  options.archive = std::make_shared<Stalled>();
  Open();
  Write(100);
  EXPECT_TRUE(Soon([&] {
    return Gauges().sealed_seq > 0 && Gauges().archive_lag > std::chrono::milliseconds(200);
  }));
  store.reset();
}

TEST_F(HistoryFolderTest, ASealingErrorHaltsTheStoreAndAnArchivesDoesNot) {
  options.history_threads = true;
  options.archive = OpenFolderObjects(scratch / "archive", /*create=*/false).value();
  Open();
  EXPECT_TRUE(Soon([&] { return !Gauges().archive_problem.empty(); }));
  WriteFile(ledger + "/history", "not a folder");
  Write(100);
  EXPECT_TRUE(Soon([&] { return !store->ConfirmEnd().ok(); }));
}

}  // namespace
}  // namespace hotledger
