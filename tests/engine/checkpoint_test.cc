// How grants reach the disk, and what is freed first. These tests step the engine by hand.

#include "engine/engine.h"
#include "engine/records.h"
#include "tests/support/fake_disk.h"
#include "tests/support/stepping.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

class CheckpointTest : public testing::Test {
 protected:
  void Restart(const Tuning& tuning) {
    engine = nullptr;
    store = nullptr;
    store = disk.Open().value();
    engine = Engine::Open(*store, tuning).value();
  }

  Answer Apply(const Command& command) {
    const auto job = std::make_shared<Job>(BatchOf({command}).bytes(), engine->hasher());
    job->caller = std::make_shared<Caller>();
    Group group;
    EXPECT_TRUE(ApplyAndCommit(*engine, job, now, group).ok());
    return std::move(group.answers.at(0));
  }

  Reply Run(const Command& command) { return *Replies(Apply(command).replies, 1).begin(); }

  void Grant(const std::string& account, int count) {
    for (int i = 0; i < count; ++i)
      Run(Credit{.key = fmt::format("{}-{:064}", account, i),
                 .account = account,
                 .amount = 1,
                 .priority = 1});
  }

  void Maintain() const {
    while (engine->Maintain().value()) {
    }
  }

  bool HasCheckpoint() const { return disk.records.contains(RecordKey(RecordKind::kCheckpoint)); }

  Time now{std::chrono::hours(500'000)};
  FakeDisk disk;
  std::unique_ptr<Store> store;
  std::unique_ptr<Engine> engine;
};

TEST_F(CheckpointTest, APageWithManyGrantsIsCopiedInStepsWhileItChanges) {
  constexpr int kAccounts = 10;
  constexpr int kGrants = 300;  // More than one step copies.
  const Tuning tuning = {
      .checkpoint_entries = 1000, .checkpoint_copy_pages = 1, .checkpoint_step_copies = 1};
  Restart(tuning);
  for (int account = 0; account < kAccounts; ++account) {
    Run(Open{std::to_string(account)});
    Grant(std::to_string(account), kGrants);
  }
  int steps = 0;
  for (; !HasCheckpoint(); ++steps) {
    ASSERT_TRUE(engine->Maintain().value());
    for (const char* account : {"0", "9"})
      Run(Deduct{fmt::format("{}/{}", account, steps), account, 1});
  }
  EXPECT_GE(steps, kAccounts);
  Restart(tuning);
  for (const char* account : {"0", "9"}) {
    EXPECT_EQ(Run(Refund{fmt::format("back {}", account), fmt::format("{}/0", account)}).status,
              Status::kOk);
    const AccountState state = Run(Balance{account}).accounts.at(0);
    EXPECT_EQ(state.balance, kGrants - steps + 1);
    EXPECT_EQ(state.grants.at(0).key, fmt::format("{}-{:064}", account, 0));
    EXPECT_EQ(state.grants.at(1).key, fmt::format("{}-{:064}", account, steps));
  }
}

TEST_F(CheckpointTest, UsedUpGrantsLeaveMemoryWithoutARecordOrACheckpoint) {
  Restart({.closings_batch = 20});
  Run(Open{"a"});
  Grant("a", 20);
  Run(Deduct{"most", "a", 19});
  EXPECT_FALSE(engine->maintenance_due());
  Run(Deduct{"last", "a", 1});
  ASSERT_TRUE(engine->maintenance_due());
  Maintain();
  EXPECT_FALSE(engine->maintenance_due() || HasCheckpoint());
  EXPECT_FALSE(disk.records.contains(RecordKey(RecordKind::kClosedGrant, 21)));
  Run(Refund{"back", "most"});
  const AccountState state = Run(Balance{"a"}).accounts.at(0);
  ASSERT_EQ(state.grants.size(), 19U);
  EXPECT_EQ(state.grants.at(18).key, fmt::format("a-{:064}", 18));
}

// One grant is in the base's snapshot. The other was closed then, and a refund opened it again.
TEST_F(CheckpointTest, ARefundRevivesGrantsWhoseCreditsHaveLeftTheNode) {
  Restart({.closings_batch = 1});
  Run(Retain{.key = "retain", .keys_ms = 3'600'000, .history_ms = 3'600'000, .discard = true});
  Run(Open{"a"});
  Grant("a", 2);
  const Seq before_base = Run(Deduct{"early", "a", 1}).seq;
  now += std::chrono::minutes(50);
  ASSERT_TRUE(Run(Refund{"early back", "early"}).ok());
  ASSERT_TRUE(Run(Deduct{"both", "a", 2}).ok());
  Maintain();
  now += std::chrono::minutes(30);
  Run(Open{"b"});
  Maintain();
  ASSERT_EQ(store->history().base()->seq, before_base);

  ASSERT_TRUE(Run(Refund{"both back", "both"}).ok());
  const AccountState state = Run(Balance{"a"}).accounts.at(0);
  ASSERT_EQ(state.grants.size(), 2U);
  for (const size_t i : {0U, 1U}) EXPECT_EQ(state.grants[i].key, fmt::format("a-{:064}", i));
}

TEST_F(CheckpointTest, HistoryStaysUntilAReadOfThePresentIsAnswered) {
  Restart({});
  Run(Retain{.key = "retain", .keys_ms = 3'600'000, .history_ms = 3'600'000, .discard = true});
  Run(Open{"a"});
  Run(Credit{"before", "a", 5});
  Answer listing = Apply(Accounts{});
  const Seq after = Run(Credit{"after", "a", 2}).seq;
  now += std::chrono::hours(2);
  Run(Open{"b"});
  Maintain();
  ASSERT_OK(engine->Resolve(listing));
  const Reply reply = *Replies(listing.replies, 1).begin();
  ASSERT_EQ(reply.status, Status::kOk);
  EXPECT_EQ(reply.accounts.at(0).balance, 5);

  listing = {};
  Maintain();
  EXPECT_EQ(store->history().base()->seq, after);
}

TEST_F(CheckpointTest, OldKeysAreFreedBeforeTheirRunsAreMerged) {
  Restart({.key_table_size = 16});
  Run(Retain{.key = "retain", .keys_ms = 3'600'000, .history_ms = 3'600'000, .discard = true});
  Run(Open{"a"});
  for (int i = 0; i < 6 * 16; ++i) Run(Cancel{std::to_string(i)});
  now += std::chrono::hours(2);
  Run(Open{"b"});
  while (store->history().base()->seq == 0) ASSERT_TRUE(engine->Maintain().value());
  KeyManifest manifest;
  ASSERT_OK(LoadRecord(*store, RecordKey(RecordKind::kKeyManifest), manifest));
  EXPECT_LE(manifest.next_set, 7);  // A merge would have taken one more.
}

}  // namespace
}  // namespace hotledger
