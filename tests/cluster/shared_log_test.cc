// The real SharedLog and EtcdSpace, over an etcd in memory.

#include "storage/cluster/shared_log.h"

#include <utility>

#include "engine/store.h"
#include "storage/cluster/etcd_space.h"
#include "tests/support/fake_etcd.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

class SharedLogTest : public testing::Test {
 protected:
  using Fault = FakeEtcd::Fault;

  SharedLogTest() { EXPECT_TRUE(log->Found(std::nullopt, head, "policy").value()); }

  // The head after one more entry, which takes `bytes`.
  ClusterHead Next(int64_t bytes) const {
    ClusterHead next = head;
    ++next.seq;
    ++next.beat;
    next.bytes += bytes;
    return next;
  }

  absl::StatusOr<bool> Append(const std::string& blocks, Fault with = Fault::kNone) {
    fault = with;
    const ClusterHead next = Next(std::ssize(blocks));
    absl::StatusOr<bool> done = log->Advance(head, next, blocks);
    if (done.value_or(false)) head = next;
    return done;
  }

  std::vector<std::string> AppendsAfter(Seq seq) const { return log->Read(seq).value().appends; }

  EtcdSpace::Reading ReclaimAt(std::chrono::minutes time) {
    return space.Reclaim(log->Read().value(), EtcdSpace::Clock::time_point(time)).value();
  }

  FakeEtcd etcd;
  Fault fault = Fault::kNone;  // It strikes the next transaction only.
  std::unique_ptr<SharedLog> log =
      SharedLog::Make(etcd.Connect([this](const Etcd::Transaction& /*transaction*/) {
        return std::exchange(fault, Fault::kNone);
      }),
                      "test")
          .value();
  EtcdSpace space{*log};
  ClusterHead head{.format = kFormatVersion, .cluster = 1};
};

using Appends = std::vector<std::string>;

TEST_F(SharedLogTest, AppendsAreReadInOrderUntilTheyAreTrimmed) {
  for (const char* blocks : {"a", "bb", "ccc"}) ASSERT_TRUE(Append(blocks).value());
  EXPECT_EQ(AppendsAfter(0), (Appends{"a", "bb", "ccc"}));
  EXPECT_EQ(AppendsAfter(2), Appends{"ccc"});
  EXPECT_EQ(log->Read().value().held_bytes, 6);

  ASSERT_OK(log->Trim(2));
  EXPECT_EQ(AppendsAfter(0), Appends{"ccc"});
  EXPECT_EQ(log->Read().value().held_bytes, 3);
  EXPECT_EQ(log->Read().value().policy, "policy");
  EXPECT_EQ(etcd.revision(), 6);
}

TEST_F(SharedLogTest, AFailedAppendMayOrMayNotHaveTakenEffect) {
  EXPECT_TRUE(absl::IsUnavailable(Append("lost", Fault::kLoseRequest).status()));
  EXPECT_EQ(AppendsAfter(0), Appends{});
  EXPECT_TRUE(absl::IsUnavailable(Append("kept", Fault::kLoseReply).status()));
  EXPECT_EQ(AppendsAfter(0), Appends{"kept"});
  EXPECT_FALSE(Append("from a stale head").value());
  EXPECT_EQ(AppendsAfter(0), Appends{"kept"});
}

TEST_F(SharedLogTest, AnAppendThatRunsTwiceSucceedsOnce) {
  EXPECT_TRUE(Append("once", Fault::kRepeat).value());
  EXPECT_EQ(AppendsAfter(0), Appends{"once"});
}

TEST_F(SharedLogTest, ADelayedAppendLandsOnlyIfTheHeadIsUnchanged) {
  ASSERT_FALSE(Append("old leader", Fault::kDelay).ok());
  ASSERT_TRUE(Append("new").value());
  ASSERT_TRUE(etcd.DeliverDelayed());
  EXPECT_EQ(AppendsAfter(0), Appends{"new"});

  ASSERT_FALSE(Append("late", Fault::kDelay).ok());
  ASSERT_TRUE(etcd.DeliverDelayed());
  EXPECT_EQ(AppendsAfter(0), (Appends{"new", "late"}));
  EXPECT_FALSE(etcd.DeliverDelayed());
}

TEST_F(SharedLogTest, AStaleReadIsNotTakenForLostData) {
  ASSERT_TRUE(Append("a").value());
  fault = Fault::kStaleRead;
  EXPECT_EQ(log->ReadHead().value().value_or(ClusterHead{}).seq, 0);
  fault = Fault::kStaleRead;
  EXPECT_EQ(log->ReadHead(SharedLog::ReadKind::kOrdered).value(), head);
  fault = Fault::kStaleRead;
  EXPECT_EQ(log->Read(1).value().head, head);
}

TEST_F(SharedLogTest, AFullEtcdStillReadsAndTrims) {
  EXPECT_TRUE(Append("applied despite the error", Fault::kFillUp).value());
  const absl::Status refused = Append("refused").status();
  EXPECT_TRUE(absl::IsResourceExhausted(refused));
  EXPECT_HAS(refused.message(), "NOSPACE");
  EXPECT_TRUE(absl::IsResourceExhausted(log->Report(7, {1})));
  EXPECT_EQ(AppendsAfter(0), Appends{"applied despite the error"});
  ASSERT_OK(log->Trim(1));
  EXPECT_EQ(AppendsAfter(0), Appends{});
}

TEST_F(SharedLogTest, AReportIsTakenOnce) {
  ASSERT_OK(log->Report(7, {10}));
  ASSERT_OK(log->Report(7, {11}));
  ASSERT_OK(log->Report(8, {5}));
  const auto reports = log->TakeReports().value();
  ASSERT_EQ(reports.size(), 2U);
  EXPECT_EQ(reports.at(7).on_disk, 11);
  EXPECT_EQ(reports.at(8).on_disk, 5);
  EXPECT_TRUE(log->TakeReports().value().empty());
}

TEST_F(SharedLogTest, CompactionIsOverdueOnlyIfNobodyDoesIt) {
  using std::chrono::minutes;
  etcd.only_root_compacts = etcd.only_root_inspects = true;
  ASSERT_TRUE(Append("a").value());
  EXPECT_TRUE(ReclaimAt(minutes(0)).compaction_overdue);

  etcd.Compact(etcd.revision());
  EXPECT_FALSE(ReclaimAt(minutes(1)).compaction_overdue);
  ASSERT_TRUE(Append("b").value());
  EXPECT_FALSE(ReclaimAt(minutes(10)).compaction_overdue);
  const EtcdSpace::Reading overdue = ReclaimAt(minutes(11));
  EXPECT_TRUE(overdue.compaction_overdue);
  EXPECT_EQ(overdue.append_limit, kNoAppendLimit);

  etcd.only_root_compacts = false;
  EXPECT_FALSE(ReclaimAt(minutes(12)).compaction_overdue);
}

TEST_F(SharedLogTest, AppendsAreLimitedOnlyWhileEtcdIsNearlyFull) {
  constexpr std::chrono::minutes kNow{0};
  etcd.only_root_compacts = true;
  ASSERT_TRUE(Append(std::string(8000, 'x')).value());
  ASSERT_OK(log->Trim(1));
  EXPECT_EQ(ReclaimAt(kNow).append_limit, kNoAppendLimit);

  etcd.quota_bytes = 10'000;
  EXPECT_LT(ReclaimAt(kNow).append_limit, head.bytes);
  etcd.only_root_compacts = false;
  const int64_t allowed = ReclaimAt(kNow).append_limit - head.bytes;
  EXPECT_GT(allowed, 7000);
  EXPECT_LT(allowed, 7500);
}

}  // namespace
}  // namespace hotledger
