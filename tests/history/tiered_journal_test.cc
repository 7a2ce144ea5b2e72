#include "engine/history/tiered_journal.h"

#include <atomic>
#include <thread>

#include "tests/support/testing.h"
#include "tests/support/tiered_node.h"

namespace hotledger {
namespace {

class TieredJournalTest : public testing::Test {
 protected:
  void Write(int blocks) {
    made.Grow(blocks);
    ASSERT_OK(made.CopyTo(node.history()));
  }
  std::vector<std::string> Segments() { return NamesIn(node.disk.local, kSegmentFolder); }
  absl::Status ReadAll() { return CompareReads(node.history(), made, 1, made.end()); }

  MadeUpHistory made{TieredNode::kLedger};
  TieredNode node;
};

TEST_F(TieredJournalTest, SealedBlocksLeaveTheTailAndReadTheSame) {
  Write(200);
  node.Seal();
  EXPECT_GT(Segments().size(), 5U);
  EXPECT_LT(node.disk.blocks.size(), 30U);
  EXPECT_TRUE(node.disk.blocks.contains(made.blocks().rbegin()->first));
  node.Reopen();
  for (Seq seq = 1; seq <= made.end(); ++seq) {
    ASSERT_OK(CompareReads(node.history(), made, seq, std::min(seq + 100, made.end())));
  }
}

TEST_F(TieredJournalTest, ASlowLedgerGetsOnlyFullSegments) {
  for (int i = 0; i < 100; ++i) {
    Write(1);
    node.Seal();
  }
  EXPECT_GE(Segments().size(), 4U);
  EXPECT_LE(Segments().size(), 6U);
}

TEST_F(TieredJournalTest, RecentBlocksWaitUnlessThereIsARetention) {
  node.disk.tiers.seal_after = std::chrono::seconds(150);
  node.Reopen();
  Write(200);
  node.Seal();
  EXPECT_GT(node.gauges().sealed_seq, 0);
  EXPECT_GT(node.disk.blocks.size(), 150U);
  node.history().SetRetained(true);
  node.Seal();
  EXPECT_LT(node.disk.blocks.size(), 30U);
}

TEST_F(TieredJournalTest, NoSegmentIsWrittenToAFullDisk) {
  Write(50);
  node.disk.spare_bytes = 100;
  node.Seal();
  EXPECT_TRUE(Segments().empty());
  node.disk.spare_bytes = INT64_MAX;
  node.Seal();
  EXPECT_FALSE(Segments().empty());
}

TEST_F(TieredJournalTest, WhatTheBasePassesIsDeletedAndGone) {
  Write(200);
  node.Seal();
  const size_t before = Segments().size();
  node.MoveBase(made, made.end() / 2);
  node.Seal();
  EXPECT_LE(Segments().size(), before / 2 + 1);
  node.Reopen();
  const Seq base = node.history().base()->seq;
  const Seq first = HeaderOf(made.BlockWith(base)).first_seq;
  ASSERT_OK(CompareReads(node.history(), made, base, made.end()));
  std::string block;
  EXPECT_TRUE(node.history().GetBlock(first, block).value());
  EXPECT_TRUE(IsHistoryGone(node.history().FindBlock(first - 1, block).status()));
  EXPECT_TRUE(IsHistoryGone(ReadAll()));

  Write(3);
  node.MoveBase(made, made.end());
  node.Seal();
  EXPECT_TRUE(Segments().empty());
  EXPECT_EQ(node.disk.blocks.size(), 1U);
  EXPECT_EQ(NamesIn(node.disk.local, kSnapshotFolder).size(), 2U);
}

TEST_F(TieredJournalTest, ABaseOfAnotherHistoryOrAnEarlierSeqIsRefused) {
  Write(10);
  MadeUpHistory other = made;
  other.Fork();
  other.Grow(2);
  Write(20);
  const HistoryBase foreign = other.PutSnapshot(node.disk.local, other.end()).value();
  EXPECT_TRUE(FailsNaming(node.history().AdvanceBase(foreign.snapshot), absl::StatusCode::kDataLoss,
                          foreign.snapshot.name));
  const HistoryBase early = made.PutSnapshot(node.disk.local, made.PointUpTo(10).seq).value();
  node.MoveBase(made, made.end());
  EXPECT_FALSE(node.history().AdvanceBase(early.snapshot).ok());
  EXPECT_FALSE(node.history().InstallBase(early).ok());
  EXPECT_EQ(node.history().base()->seq, made.end());
}

TEST_F(TieredJournalTest, AnInstalledBaseSurvivesACrashBetweenItsWrites) {
  made.Grow(50);
  const HistoryBase base = made.PutSnapshot(node.disk.local, made.end()).value();
  node.disk.Arm(2);
  EXPECT_FALSE(node.history().InstallBase(base).ok());
  Dice dice(1);
  node.disk.Restart(dice);
  node.disk.blocks.clear();
  node.Reopen();
  EXPECT_EQ(node.disk.blocks.size(), 1U);
  Write(50);
  node.Seal();
  ASSERT_OK(CompareReads(node.history(), made, base.seq, made.end()));
}

TEST_F(TieredJournalTest, AMissingSegmentIsFoundAtOpen) {
  Write(200);
  node.Seal();
  for (const std::string& name : Segments()) {
    auto taken = node.disk.local.objects.extract(name);
    const TableName seqs = SeqsOf({name});
    EXPECT_TRUE(FailsNaming(
        node.disk.Open().status(), absl::StatusCode::kDataLoss,
        "history/segments/ is missing what holds seqs " + std::to_string(seqs.first_seq)));
    node.disk.local.objects.insert(std::move(taken));
  }
}

TEST_F(TieredJournalTest, AMissingChangedOrSwappedSegmentIsDamageByName) {
  Write(200);
  node.Seal();
  auto& objects = node.disk.local.objects;
  const auto sound = objects;
  const std::vector<std::string> names = Segments();
  for (const std::function<void()>& damage : std::vector<std::function<void()>>{
           [&] { objects.erase(names[2]); }, [&] { objects.at(names[2])[30] ^= 1; },
           [&] { objects.at(names[2]) = objects.at(names[3]); }}) {
    objects = sound;
    node.Reopen();
    damage();
    const absl::Status status = ReadAll();
    EXPECT_TRUE(FailsNaming(status, absl::StatusCode::kDataLoss, names[2]));
    EXPECT_FALSE(IsArchiveFailure(status));
  }
}

TEST_F(TieredJournalTest, ADamagedOrMissingBaseIsFoundAtOpen) {
  Write(200);
  node.MoveBase(made, 300);
  node.Seal();
  node.disk.local.objects.at("BASE")[20] ^= 1;
  EXPECT_TRUE(FailsNaming(node.disk.Open().status(), absl::StatusCode::kDataLoss, "history/BASE"));
  node.disk.local.objects.erase("BASE");
  EXPECT_TRUE(FailsNaming(node.disk.Open().status(), absl::StatusCode::kDataLoss, "BASE"));
}

TEST_F(TieredJournalTest, ADamagedBlockIsNeverSealed) {
  Write(50);
  node.disk.blocks.begin()->second.back() ^= 1;
  EXPECT_TRUE(absl::IsDataLoss(node.history().SealStep().status()));
}

TEST(TieredJournalRaceTest, ReadsAreRightWhileBlocksMoveBetweenTiers) {
  FakeObjects archive;
  TieredNode node(&archive);
  MadeUpHistory made(TieredNode::kLedger);
  made.Grow(1500);
  ASSERT_OK(made.CopyTo(node.history(), 1));
  std::atomic<Seq> head = 1;
  std::jthread reader([&](const std::stop_token& stop) {
    for (Dice dice(1); !stop.stop_requested();) {
      const Seq last = head;
      const Seq first = std::max<Seq>(1, last - dice.Between(0, 200));
      ASSERT_OK(CompareReads(node.history(), made, first, dice.Between(first, last)));
    }
  });
  for (Seq seq = 10; seq < made.end(); seq += 10) {
    ASSERT_OK(made.CopyTo(node.history(), seq));
    head = seq;
    node.Seal();
    node.Upload();
    if (seq % 150 == 0) node.MoveBase(made, seq - 30);
  }
}

}  // namespace
}  // namespace hotledger
