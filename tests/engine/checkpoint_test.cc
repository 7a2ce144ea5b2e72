// How grants reach the disk. These tests step the engine by hand.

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

  Reply Run(const Command& command) {
    const auto job = std::make_shared<Job>(BatchOf({command}).bytes(), engine->hasher());
    job->caller = std::make_shared<Caller>();
    Group group;
    EXPECT_TRUE(ApplyAndCommit(*engine, job, Time(std::chrono::hours(500'000)), group).ok());
    return *Replies(group.answers.at(0).replies, 1).begin();
  }

  void Grant(const std::string& account, int count) {
    for (int i = 0; i < count; ++i)
      Run(Credit{.key = fmt::format("{}-{:064}", account, i),
                 .account = account,
                 .amount = 1,
                 .priority = 1});
  }

  bool HasCheckpoint() const { return disk.records.contains(RecordKey(RecordKind::kCheckpoint)); }

  FakeDisk disk;
  std::unique_ptr<Store> store;
  std::unique_ptr<Engine> engine;
};

TEST_F(CheckpointTest, APageWithManyGrantsIsCopiedInStepsWhileItChanges) {
  constexpr int kAccounts = 10;
  constexpr int kGrants = 300;  // More than one step copies.
  const Tuning tuning = {.checkpoint_entries = 1000, .checkpoint_step_pages = 1};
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

TEST_F(CheckpointTest, ManyClosedGrantsAreStoredWithoutACheckpoint) {
  Restart({.closings_batch = 20});
  Run(Open{"a"});
  Grant("a", 20);
  Run(Deduct{"most", "a", 19});
  EXPECT_FALSE(engine->maintenance_due());
  Run(Deduct{"last", "a", 1});
  ASSERT_TRUE(engine->maintenance_due());
  while (engine->Maintain().value()) {
  }
  EXPECT_FALSE(engine->maintenance_due() || HasCheckpoint());
  EXPECT_TRUE(disk.records.contains(RecordKey(RecordKind::kClosedGrant, 21)));
  Run(Refund{"back", "most"});
  EXPECT_EQ(Run(Balance{"a"}).accounts.at(0).grants.size(), 19U);
}

}  // namespace
}  // namespace hotledger
