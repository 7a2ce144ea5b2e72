#include "engine/history/archive_label.h"
#include "engine/history/archive_reader.h"
#include "tests/support/testing.h"
#include "tests/support/tiered_node.h"

namespace hotledger {
namespace {

using std::chrono::seconds;

class ArchiverTest : public testing::Test {
 protected:
  void Write(int blocks) {
    made.Grow(blocks);
    ASSERT_OK(made.CopyTo(node.history()));
  }
  void WriteAndUpload(int blocks) {
    Write(blocks);
    node.Seal();
    node.Upload();
  }
  void Pass(std::chrono::milliseconds time) {
    for (const auto end = node.now + time; node.now < end;) {
      node.now += std::chrono::milliseconds(100);
      while (node.history().ArchiveStep(node.now)) {
      }
    }
  }
  ArchiveExtent Extent() {
    ArchiveExtent extent;
    EXPECT_TRUE(extent.Survey(archive).ok());
    return extent;
  }
  absl::Status ReadArchive(Seq after = 0) {
    ASSIGN_OR_RETURN(const JournalPoint end,
                     ArchiveReader(archive, TieredNode::kLedger)
                         .Read(made.PointUpTo(after), made.end(),
                               [&](std::string_view block, const JournalPoint& before) {
                                 EXPECT_EQ(block, made.BlockWith(before.seq + 1));
                                 return absl::OkStatus();
                               }));
    EXPECT_EQ(end, made.PointUpTo(made.end()));
    return absl::OkStatus();
  }
  // Expects `other` to refuse the archive, and to leave it as it is.
  void ExpectRefused(TieredNode& other, const std::string& reason) const {
    const auto before = archive.objects;
    EXPECT_TRUE(FailsNaming(other.history().CheckArchive(/*may_lag=*/false),
                            absl::StatusCode::kFailedPrecondition, reason));
    other.Seal();
    other.Upload();
    EXPECT_NE(other.gauges().archive_problem.find(reason), std::string::npos);
    EXPECT_EQ(other.gauges().archived_seq, 0);
    EXPECT_TRUE(archive.objects == before);
  }

  FakeObjects archive;
  MadeUpHistory made{TieredNode::kLedger};
  TieredNode node{&archive};
};

TEST_F(ArchiverTest, AnEntryIsArchivedWithinFiveSecondsAndTheLagShowsMeanwhile) {
  Pass(seconds(100));
  Write(1);
  Pass(seconds(3));
  EXPECT_EQ(node.gauges().archived_seq, 0);
  EXPECT_EQ(node.gauges().archive_lag, seconds(3));
  Pass(seconds(2));
  EXPECT_EQ(node.gauges().archived_seq, made.end());
  EXPECT_EQ(node.gauges().archive_lag, seconds(0));
  ASSERT_OK(ReadArchive());
}

TEST_F(ArchiverTest, AnArchiveThatIsAwayOrFullShowsAndThenCatchesUp) {
  for (const FakeObjects::Faults faults :
       {FakeObjects::Faults{.fail_before = 100}, {.full = true}}) {
    WriteAndUpload(5);
    const Seq archived = made.end();
    archive.SetFaults(faults);
    Write(100);
    node.Seal();
    Pass(seconds(60));
    EXPECT_GT(node.gauges().sealed_seq, archived);
    EXPECT_EQ(node.gauges().archived_seq, archived);
    EXPECT_EQ(node.gauges().archive_lag, seconds(60));
    EXPECT_EQ(node.gauges().archive_problem, faults.full ? "fake is full" : "fake is away");
    EXPECT_FALSE(absl::IsFailedPrecondition(node.history().CheckArchive(false)));
    archive.SetFaults({});
    Pass(seconds(2));
    EXPECT_EQ(node.gauges().archived_seq, made.end());
    EXPECT_EQ(node.gauges().archive_problem, "");
  }
  ASSERT_OK(ReadArchive());
}

TEST_F(ArchiverTest, SealingAndGaugesGoOnDuringACallToTheArchive) {
  archive.before_call = [&] {
    if (made.end() < 500) Write(10);
    node.Seal();
    node.gauges();
  };
  node.Upload();
  node.Upload();
  EXPECT_EQ(node.gauges().archived_seq, made.end());
}

TEST_F(ArchiverTest, AnIdleLedgerMakesFewRequests) {
  WriteAndUpload(50);
  int calls = 0;
  archive.before_call = [&] { ++calls; };
  Pass(seconds(120));
  EXPECT_LE(calls, 10);
}

TEST_F(ArchiverTest, SmallSegmentsAreDeletedOnceAFullOneCoversThem) {
  for (int i = 0; i < 100; ++i) WriteAndUpload(1);
  EXPECT_EQ(NamesIn(archive, kSegmentFolder), NamesIn(node.disk.local, kSegmentFolder));
  for (const ObjectInfo& small : Extent().tail) {
    EXPECT_GT(SeqsOf(small).last_seq, node.gauges().sealed_seq);
  }
  ASSERT_OK(ReadArchive());
}

TEST_F(ArchiverTest, ASlowLedgerThatNeverSealsLeavesFewObjects) {
  node.disk.tiers.segment_bytes = 40'000;
  node.Reopen();
  for (int i = 1; i <= 600; ++i) {
    WriteAndUpload(1);
    if (i % 50 == 0) node.MoveBase(made, made.end() - 20);
    ASSERT_LT(NamesIn(archive, kTailFolder).size(), 40U);
  }
  EXPECT_TRUE(NamesIn(node.disk.local, kSegmentFolder).empty());
  EXPECT_GE(NamesIn(archive, kSegmentFolder).size(), 1U);
  EXPECT_LE(NamesIn(archive, kSegmentFolder).size(), 5U);
  ASSERT_OK(ReadArchive());
}

TEST_F(ArchiverTest, DroppedHistoryIsReadFromTheArchiveAndTheRestWithoutIt) {
  WriteAndUpload(200);
  node.MoveBase(made, 400);
  node.Seal();
  node.Reopen();
  ASSERT_OK(CompareReads(node.history(), made, 1, made.end()));
  node.Reopen();
  archive.SetFaults({.fail_before = 100});
  EXPECT_TRUE(IsArchiveFailure(CompareReads(node.history(), made, 1, 10)));
  ASSERT_OK(CompareReads(node.history(), made, node.history().base()->seq, made.end()));
}

TEST_F(ArchiverTest, AMissingChangedOrSwappedObjectFailsOnlyItsReads) {
  WriteAndUpload(200);
  node.MoveBase(made, made.end());
  node.Seal();
  const auto sound = archive.objects;
  const std::vector<std::string> names = NamesIn(archive, kSegmentFolder);
  for (const std::string& name : {names[0], names[2]}) {
    const std::string seq = "seq " + std::to_string(SeqsOf({name}).first_seq);
    const std::vector<std::pair<std::function<void()>, std::string>> damages = {
        {[&] { archive.objects.erase(name); }, seq},
        {[&] { archive.objects.at(name)[30] ^= 1; }, name},
        {[&] { archive.objects.at(name) = archive.objects.at(names[1]); }, name}};
    for (const auto& [damage, named] : damages) {
      archive.objects = sound;
      damage();
      node.Reopen();
      const absl::Status status =
          CompareReads(node.history(), made, SeqsOf({name}).first_seq, SeqsOf({name}).last_seq);
      EXPECT_TRUE(FailsNaming(status, absl::StatusCode::kDataLoss, named));
      EXPECT_TRUE(IsArchiveFailure(status));
      EXPECT_TRUE(FailsNaming(ReadArchive(), absl::StatusCode::kDataLoss, named));
      ASSERT_OK(CompareReads(node.history(), made, SeqsOf({names[3]}).first_seq, made.end()));
    }
  }
}

TEST_F(ArchiverTest, ALostObjectIsUploadedAgainIfTheNodeHasItAndRefusedIfNot) {
  WriteAndUpload(200);
  const std::string lost = NamesIn(archive, kSegmentFolder)[2];
  archive.objects.erase(lost);
  EXPECT_FALSE(Extent().CheckWhole(archive).ok());
  node.Reopen();
  node.Upload();
  ASSERT_OK(ReadArchive());

  node.MoveBase(made, made.end());
  archive.objects.erase(lost);
  node.Reopen();
  node.Upload();
  EXPECT_EQ(node.gauges().archive_problem, "fake/segments/ is missing the segment that holds seq " +
                                               std::to_string(SeqsOf({lost}).first_seq));
  EXPECT_EQ(node.gauges().archived_seq, 0);
}

TEST_F(ArchiverTest, AnArchiveThatIsEmptiedNoLongerCounts) {
  WriteAndUpload(50);
  archive.objects.clear();
  node.Upload();
  EXPECT_EQ(node.gauges().archived_seq, 0);
  EXPECT_EQ(node.gauges().archive_problem, "fake/LABEL has disappeared");
}

TEST_F(ArchiverTest, ADamagedLocalSegmentIsNotUploaded) {
  Write(50);
  node.Seal();
  const std::string name = NamesIn(node.disk.local, kSegmentFolder).front();
  node.disk.local.objects.at(name)[30] ^= 1;
  node.Upload();
  EXPECT_FALSE(archive.objects.contains(name));
  EXPECT_NE(node.gauges().archive_problem.find(name), std::string::npos);
}

TEST_F(ArchiverTest, ASnapshotFollowsItsBlocksAndItsKeptTables) {
  Write(50);
  const HistoryBase deleted = made.PutSnapshot(node.disk.local, made.PointUpTo(20).seq).value();
  const HistoryBase taken = made.PutSnapshot(node.disk.local, made.end()).value();
  while (!archive.objects.contains(taken.snapshot.name)) {
    node.now += seconds(1);
    ASSERT_LT(node.now.time_since_epoch(), seconds(100));
    node.history().ArchiveStep(node.now);
    if (!NamesIn(archive, kKeptFolder).empty())
      node.disk.local.objects.erase(deleted.snapshot.name);
    EXPECT_EQ(node.gauges().archive_problem, "");
  }
  EXPECT_EQ(Extent().end_seq, made.end());
  EXPECT_EQ(NamesIn(archive, kKeptFolder), NamesIn(node.disk.local, kKeptFolder));
  EXPECT_FALSE(archive.objects.contains(deleted.snapshot.name));
}

TEST_F(ArchiverTest, AnEmptyArchiveStartsAtTheBase) {
  Write(200);
  node.Seal();
  node.MoveBase(made, 300);
  node.Upload();
  const Seq base = node.history().base()->seq;
  EXPECT_EQ(Extent().start_seq, base);
  EXPECT_EQ(node.gauges().archived_seq, made.end());
  ASSERT_OK(ReadArchive(base));
  node.MoveBase(made, made.end());
  ASSERT_OK(CompareReads(node.history(), made, base + 1, made.end()));
  EXPECT_TRUE(IsHistoryGone(CompareReads(node.history(), made, 1, 1)));
}

TEST_F(ArchiverTest, AStandbyUploadsNothingUntilItLeadsAndThenCarriesOn) {
  WriteAndUpload(100);
  TieredNode standby(&archive, /*segment_bytes=*/3100);
  standby.history().SetLeading(false);
  const Seq behind = made.PointUpTo(100).seq;
  ASSERT_OK(made.CopyTo(standby.history(), behind));
  ASSERT_OK(standby.history().CheckArchive(/*may_lag=*/true));
  standby.Upload();
  EXPECT_EQ(standby.gauges().archived_seq, behind);

  const auto before = archive.objects;
  made.Grow(100);
  ASSERT_OK(made.CopyTo(standby.history()));
  standby.Seal();
  standby.Upload();
  EXPECT_TRUE(archive.objects == before);
  EXPECT_EQ(standby.gauges().archived_seq, node.gauges().archived_seq);
  standby.history().SetLeading(true);
  standby.Upload();
  EXPECT_EQ(standby.gauges().archived_seq, made.end());
  ASSERT_OK(ReadArchive());
}

TEST_F(ArchiverTest, AnotherLedgersArchiveAndAFolderOfOtherThingsAreRefused) {
  Write(5);
  ASSERT_OK(archive.Put("holiday.jpg", ""));
  ExpectRefused(node, "has no LABEL, but holds holiday.jpg");
  ASSERT_OK(WriteArchiveLabel(archive, {.ledger = 77}));
  ExpectRefused(node, "belongs to another ledger, 77");
}

TEST_F(ArchiverTest, AnotherHistorysArchiveIsRefusedAndNeverRead) {
  WriteAndUpload(50);
  MadeUpHistory fork = made;
  fork.Fork();
  WriteAndUpload(50);
  TieredNode restored(&archive);
  ASSERT_OK(fork.CopyTo(restored.history()));
  ExpectRefused(restored, "another history, which reaches seq");
  fork.Grow(100);
  ASSERT_OK(fork.CopyTo(restored.history()));
  ExpectRefused(restored, "differs at seq");
  restored.MoveBase(fork, made.end() - 5);
  EXPECT_TRUE(IsArchiveFailure(CompareReads(restored.history(), fork, 200, 200)));
}

TEST_F(ArchiverTest, AStandbyThatIsFarBehindStillComparesItsHistory) {
  WriteAndUpload(600);
  MadeUpHistory other(TieredNode::kLedger, /*seed=*/2);
  other.Grow(30);
  TieredNode standby(&archive);
  standby.history().SetLeading(false);
  ASSERT_OK(other.CopyTo(standby.history()));
  standby.Upload();
  EXPECT_EQ(standby.gauges().archived_seq, 0);
  EXPECT_NE(standby.gauges().archive_problem.find("another history"), std::string::npos);
}

TEST_F(ArchiverTest, TheArchiveGetsFullSegmentsEvenIfTheNodeSealsNone) {
  WriteAndUpload(2);
  Write(200);
  node.Upload();
  EXPECT_GT(NamesIn(archive, kSegmentFolder).size(), 5U);
  EXPECT_LE(NamesIn(archive, kTailFolder).size(), 1U);
  ASSERT_OK(ReadArchive());
}

TEST_F(ArchiverTest, AnArchiveThatEndsBeforeTheBaseIsRefused) {
  WriteAndUpload(50);
  Write(50);
  node.MoveBase(made, made.end());
  ExpectRefused(node, "would leave a gap");
}

TEST_F(ArchiverTest, TheReaderNoticesAForgedDigest) {
  made.Grow(20);
  JournalPoint start;
  for (const Seq last : {made.PointUpTo(20).seq, made.end()}) {
    SegmentWriter writer(TieredNode::kLedger, start);
    while (writer.end().seq < last) ASSERT_OK(writer.Add(made.BlockWith(writer.end().seq + 1)));
    start = writer.end();
    start.digest[0] ^= 1;
    const TableWriter::Finished segment = std::move(writer).Finish();
    ASSERT_OK(archive.Put(segment.name, segment.bytes));
  }
  EXPECT_TRUE(FailsNaming(ReadArchive(), absl::StatusCode::kDataLoss,
                          NamesIn(archive, kSegmentFolder).back()));
}

}  // namespace
}  // namespace hotledger
