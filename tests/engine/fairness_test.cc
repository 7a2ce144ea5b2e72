// No caller holds up another. These tests step the scheduler by hand, and count its groups.

#include "engine/runtime/scheduler.h"
#include "tests/support/fake_disk.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

class FairnessTest : public testing::Test {
 protected:
  static constexpr Tuning kTuning = {.shards = 2,
                                     .read_threads = 1,
                                     .group_commands = 200,
                                     .group_cost = 400,
                                     .group_disk_reads = 10,
                                     .journal_tail_bytes = 0,
                                     .key_table_size = 256};

  // A batch, by default of a caller of its own.
  struct Sent {
    bool answered() const { return groups > 0; }

    std::vector<Reply> replies;
    int groups = 0;  // How many were applied from when it was sent until it was answered.
  };

  FairnessTest() {
    Await(Send({Open{"busy"}, Open{"quiet"}, Credit{"fund", "busy", 100'000},
                Credit{"pocket", "quiet", 100}}));
  }

  Sent& Send(const std::vector<Command>& commands,
             std::shared_ptr<Caller> caller = std::make_shared<Caller>()) {
    Sent& sent = all_sent.emplace_back();
    const auto job = std::make_shared<Job>(BatchOf(commands).bytes(), hasher);
    job->caller = std::move(caller);
    job->deliver = [this, &sent, before = groups](const Answer& answer) {
      for (const Reply& reply : Replies(answer.replies, answer.count))
        sent.replies.push_back(reply);
      if (answer.last) sent.groups = groups - before;
    };
    scheduler.Enqueue(job);
    return sent;
  }

  // Gives each kind of thread a turn, until `sent` is answered.
  const Sent& Await(const Sent& sent) {
    for (int round = 0; round < 10'000 && !sent.answered(); ++round) {
      for (const TaskRunner runner : kTaskRunners) {
        if (runner == TaskRunner::kLongReader && long_readers_are_busy) continue;
        for (auto task = scheduler.Next(runner, now); task;
             task = scheduler.Finish(*std::move(task), now)) {
          groups += static_cast<int>(std::holds_alternative<ApplyTask>(*task));
          RunTask(*task);
        }
      }
    }
    EXPECT_TRUE(sent.answered());
    return sent;
  }

  // Sends a write and a short read after `greedy`, and expects them to be answered long before it.
  void ExpectQuietCallerGoesBefore(const Sent& greedy) {
    const Sent& quiet = Await(Send({Deduct{"quiet", "quiet", 1}, Statement{"quiet", 1}}));
    EXPECT_EQ(quiet.replies.at(1).lines.at(0).balance, 99);
    EXPECT_LE(quiet.groups, 3);
    EXPECT_FALSE(greedy.answered());
  }

  template <class Make>
  static std::vector<Command> Many(int count, Make make) {
    std::vector<Command> commands;
    commands.reserve(static_cast<size_t>(count));
    for (int i = 0; i < count; ++i) commands.emplace_back(make(Text(std::to_string(i))));
    return commands;
  }

  static std::vector<Command> LargeTransfers(int caller, int count) {
    return Many(count, [&](const Text& key) {
      return Transfer{fmt::format("{}-{}", caller, std::string(key)),
                      List<Leg>(256, {"busy", kOutside, 1})};
    });
  }

  void PassASecond() {
    now.wall += std::chrono::seconds(1);
    now.steady += std::chrono::seconds(1);
    now.uptime += std::chrono::seconds(1);
  }

  FakeDisk disk;
  std::unique_ptr<Store> store = disk.Open().value();
  std::unique_ptr<Engine> opened = Engine::Open(*store, kTuning).value();
  Hasher hasher = opened->hasher();
  ClockReading now{Time(std::chrono::hours(500'000))};
  std::deque<Sent> all_sent;
  Scheduler scheduler{std::move(opened), *store, nullptr, kTuning, now};
  int groups = 0;
  bool long_readers_are_busy = false;
};

TEST_F(FairnessTest, OnlyItsOwnAccountWaitsForManyGrantsToExpire) {
  Await(Send(Many(2000, [](const Text& key) {
    return Credit{.key = key, .account = "busy", .amount = 1, .ttl_ms = 1000};
  })));
  PassASecond();
  const Sent& greedy = Send({Deduct{"spend", "busy", 1}});
  ExpectQuietCallerGoesBefore(greedy);
  EXPECT_EQ(Await(greedy).replies.at(0).accounts.at(0).balance, 99'999);
}

TEST_F(FairnessTest, GrantsThatWereSpentHoldNobodyUpWhenTheyFallDue) {
  Await(Send(Many(2000, [](const Text& name) {
    return Atomic{.key = name,
                  .commands = {Open{name}, Credit{.account = name, .amount = 1, .ttl_ms = 500},
                               Credit{.account = name, .amount = 5, .ttl_ms = 1500},
                               Deduct{.account = name, .amount = 1}}};
  })));
  PassASecond();
  const Sent& greedy = Send({Totals{}});
  ExpectQuietCallerGoesBefore(greedy);
  EXPECT_EQ(Await(greedy).replies.at(0).assets.at(0).balance, 100'099 + 2000 * 5);
  PassASecond();
  EXPECT_EQ(Await(Send({Totals{}})).replies.at(0).assets.at(0).balance, 100'099);
}

// The expiries at the start of a group stop just before the account "spent", whose place in the
// queue is that of a grant which it has spent. Its deduct then waits for a shard, and takes it off
// the queue.
TEST_F(FairnessTest, NothingExpiresEarlyWhenAShardSpendsWhatSeemedOverdue) {
  for (int due = 1; due < 40; ++due) {
    const auto key = [&](const std::string& name) { return fmt::format("{} {}", name, due); };
    Await(Send(Many(due, [&](const Text& name) {
      return Credit{.key = key(std::string(name)), .account = "busy", .amount = 1, .ttl_ms = 400};
    })));
    Await(Send({Open{"spent"},
                Credit{.key = key("early"), .account = "spent", .amount = 1, .ttl_ms = 500},
                Credit{.key = key("late"), .account = "spent", .amount = 1, .ttl_ms = 9'000'000},
                Deduct{key("first"), "spent", 1},
                Hold{key("hold"), {{"quiet", kOutside, 1}}, 9'000'000}}));
    PassASecond();
    const Sent& sent = Await(Send({Deduct{key("second"), "spent", 1}, Totals{}, Balance{"quiet"}}));
    ASSERT_EQ(sent.replies.at(2).accounts.at(0).held, due);
  }
}

TEST_F(FairnessTest, OnlyTotalsWaitForLargeHoldsToExpire) {
  Await(Send(Many(40, [](const Text& key) {
    return Hold{key, List<Leg>(256, {"busy", kOutside, 1}), 1000};
  })));
  PassASecond();
  const Sent& greedy = Send({Totals{}, Balance{"busy"}});
  ExpectQuietCallerGoesBefore(greedy);
  EXPECT_EQ(Await(greedy).replies.at(1).accounts.at(0).held, 0);
}

TEST_F(FairnessTest, ABatchOfCostlyWritesGivesWay) {
  const Sent& greedy = Send(LargeTransfers(0, 40));
  ExpectQuietCallerGoesBefore(greedy);
  EXPECT_EQ(Await(greedy).replies.at(39).accounts.at(0).balance, 100'000 - 40 * 256);
}

TEST_F(FairnessTest, ManyCostlyCallersHoldUpAnotherNoLongerThanOneDoes) {
  std::vector<const Sent*> greedy;
  greedy.reserve(8);
  for (int caller = 0; caller < 8; ++caller) greedy.push_back(&Send(LargeTransfers(caller, 40)));
  Await(Send({Balance{"quiet"}}));  // By then each has shown its cost.
  ExpectQuietCallerGoesBefore(*greedy.front());
  for (const Sent* sent : greedy) EXPECT_EQ(Await(*sent).replies.size(), 40);
}

TEST_F(FairnessTest, ACheapCommandThatFillsAGroupDoesNotMakeItsCallerCostly) {
  const auto quiet = std::make_shared<Caller>();
  std::vector<Command> nearly_a_group = LargeTransfers(0, 3);  // Each costs 129.
  nearly_a_group.emplace_back(Transfer{"rest", List<Leg>(22, {"busy", kOutside, 1})});
  const auto greedy = std::make_shared<Caller>();
  Send(nearly_a_group, greedy);
  EXPECT_EQ(Await(Send({Deduct{"last", "quiet", 1}}, quiet)).groups, 1);
  EXPECT_FALSE(quiet->costly);
  EXPECT_TRUE(greedy->costly);
}

TEST_F(FairnessTest, CheapCallersDoNotStarveACostlyOne) {
  const Sent& costly = Send(LargeTransfers(0, 6));
  const Sent& cheap = Send(Many(4000, [](const Text& key) { return Deduct{key, "busy", 1}; }));
  Await(costly);
  EXPECT_FALSE(cheap.answered());
}

TEST_F(FairnessTest, ACallerThatIsNoLongerCostlyGoesAheadAgainInItsOwnOrder) {
  const auto caller = std::make_shared<Caller>();
  Send(LargeTransfers(0, 3), caller);
  Send({Credit{"first", "quiet", 5}}, caller);
  for (int other = 1; other < 8; ++other) Send(LargeTransfers(other, 40));
  EXPECT_EQ(Await(Send({Deduct{"second", "quiet", 105}}, caller)).replies.at(0).status,
            Status::kOk);
  Await(Send({Balance{"quiet"}}, caller));
  EXPECT_LE(Await(Send({Balance{"quiet"}}, caller)).groups, 3);
}

TEST_F(FairnessTest, ABatchThatReadsOldKeysFromDiskGivesWay) {
  Await(Send(Many(1000, [](const Text& key) { return Deduct{key, "busy", 1}; })));
  const Sent& greedy = Send(Many(150, [](const Text& key) { return Lookup{key}; }));
  ExpectQuietCallerGoesBefore(greedy);
  EXPECT_EQ(Await(greedy).replies.at(149).status, Status::kOk);
}

TEST_F(FairnessTest, AShortReadDoesNotQueueBehindPastTotals) {
  long_readers_are_busy = true;
  for (int i = 0; i < 15; ++i) Send({Totals{3}});
  const Sent& greedy = Send({Totals{3}});
  ExpectQuietCallerGoesBefore(greedy);
  long_readers_are_busy = false;
  EXPECT_EQ(Await(greedy).replies.at(0).assets.at(0).balance, 100'000);
}

}  // namespace
}  // namespace hotledger
