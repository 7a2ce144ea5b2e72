// The engine with its threads, through the public interface.

#include <fmt/core.h>

#include <atomic>
#include <future>
#include <semaphore>
#include <set>

#include "bench/child_process.h"
#include "engine/records.h"
#include "storage/rocksdb/rocks_store.h"
#include "tests/support/fake_disk.h"
#include "tests/support/random_commands.h"
#include "tests/support/reference_ledger.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

using std::chrono::milliseconds;

std::future<Replies> Later(Ledger& ledger, Batch batch) {
  const auto promise = std::make_shared<std::promise<Replies>>();
  ledger.Submit(std::move(batch),
                [promise](Replies replies) { promise->set_value(std::move(replies)); });
  return promise->get_future();
}

// Each ledger is closed and opened again on 1, 2, 3 and 8 shards, with several batches in flight.
TEST(Pipeline, EveryReplyMatchesTheReferenceOnAnyNumberOfShards) {
  for (uint64_t seed = 1; seed <= static_cast<uint64_t>(Setting("HOTLEDGER_SEEDS", 4)); ++seed) {
    const ScratchFolder scratch;
    Dice dice(seed);
    RandomCommands source(dice, /*short_times=*/false);
    ReferenceLedger model;
    for (size_t turn = 0; turn < 4; ++turn) {
      Tuning tuning = TinyTuning(dice, std::array{1, 2, 3, 8}.at((seed + turn) % 4), 8);
      tuning.fan_out_commands = 2;
      tuning.key_table_size = 40;
      const auto ledger = LedgerOn(OpenStore(scratch / "ledger", {.create = true}), tuning);
      std::vector<Command> commands;
      std::vector<std::future<Replies>> batches;
      while (commands.size() < 500) {
        std::vector<Command> some(dice.Among<size_t>({1, 5, 200}));
        for (Command& command : some)
          command = commands.emplace_back(source.Next(model.last_seq(), ClockReading::Now().wall));
        batches.push_back(Later(*ledger, BatchOf(some)));
      }
      auto command = commands.begin();
      for (auto& batch : batches) {
        for (const Reply& reply : batch.get()) {
          model.PassTime(reply.seq != 0 && !reply.replayed ? reply.time : ClockReading::Now().wall);
          ASSERT_EQ(Comparable(reply), Comparable(model.Run(*command)))
              << "seed " << seed << ' ' << JsonOf(*command);
          ++command;
        }
      }
      ASSERT_EQ(command, commands.end());
    }
  }
}

TEST(Pipeline, ThreadsRacingTheSameKeysChargeEachOnce) {
  FakeDisk disk;
  const auto ledger = LedgerOn(disk.Open(), {.shards = 3, .key_table_size = 64});
  Fund(*ledger, "hot", 300);
  std::atomic<int> charged = 0;
  std::vector<std::jthread> callers(8);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int key = 0; key < 500; ++key) {
        const Reply reply = ledger->Run(Deduct{std::to_string(key), "hot", 1});
        EXPECT_EQ(reply.status, key < 300 ? Status::kOk : Status::kInsufficientFunds);
        charged += static_cast<int>(reply.ok() && !reply.replayed);
      }
    });
  }
  callers.clear();
  EXPECT_EQ(charged, 300);
  EXPECT_EQ(BalanceOf(*ledger, "hot"), 0);
}

TEST(Pipeline, NoReplyLeavesBeforeWhatItReflectsIsOnDisk) {
  FakeDisk disk;
  std::counting_semaphore<> may_sync(2);
  std::atomic<int> syncs_begun = 0;
  disk.before_append = [&] {
    ++syncs_begun;
    may_sync.acquire();
  };
  const auto ledger = LedgerOn(disk.Open());
  Fund(*ledger, "a", 10);

  const Deduct deduct{"k", "a", 1};
  std::vector<std::future<Replies>> waiting;
  waiting.push_back(Later(*ledger, BatchOf({deduct})));
  ASSERT_TRUE(Eventually([&] { return syncs_begun == 3; }));
  // Send enough copies of each command that they are applied while the sync is stuck.
  for (const Command& command :
       std::vector<Command>{deduct, Balance{"a"}, Lookup{"k"}, Statement{"a"}, Totals{}}) {
    waiting.push_back(
        std::async([&, command] { return ledger->Run(BatchOf(std::vector(200, command))); }));
  }
  for (auto& replies : waiting)
    EXPECT_EQ(replies.wait_for(milliseconds(30)), std::future_status::timeout);
  may_sync.release();
  for (auto& replies : waiting) EXPECT_EQ(replies.get().begin()->status, Status::kOk);
}

TEST(Pipeline, AFailedWriteIsUnknownAndStopsTheLedgerUntilItIsReopened) {
  FakeDisk disk;
  auto ledger = LedgerOn(disk.Open());
  Fund(*ledger, "a", 10);
  disk.Crash();
  const Deduct deduct{"k", "a", 3};
  for (const Reply& reply : RunAll(*ledger, {deduct, deduct, Statement{"a"}}))
    EXPECT_EQ(reply.status, Status::kOutcomeUnknown);
  const Reply later = ledger->Run(Balance{"a"});
  EXPECT_EQ(later.status, Status::kOutcomeUnknown);
  EXPECT_HAS(later.message, "the disk failed");

  ledger.reset();
  Dice dice(1);
  disk.Restart(dice);
  ledger = LedgerOn(disk.Open());
  EXPECT_EQ(ledger->Run(deduct).accounts.at(0).balance, 7);
}

TEST(Pipeline, CallbacksRunInOrderAndMaySubmitButNotRun) {
  FakeDisk disk;
  std::vector<std::string> order;
  {
    const auto ledger = LedgerOn(disk.Open());
    Ledger& same = *ledger;
    Fund(same, "a", 10);
    same.Submit(BatchOf({Statement{"a"}}),
                [&](const Replies&) { order.emplace_back("slow read"); });
    same.Submit(
        {}, [&](const Replies& none) { order.push_back(fmt::format("{} replies", none.size())); });
    same.Submit(BatchOf({Balance{"a"}}), [&](const Replies&) {
      order.emplace_back(StatusName(same.Run(Balance{"a"}).status));
      same.Submit(BatchOf({Balance{"a"}}),
                  [&](const Replies&) { order.emplace_back("from a callback"); });
    });
  }
  EXPECT_EQ(order,
            (std::vector<std::string>{"slow read", "0 replies", "invalid", "from a callback"}));
}

TEST(Pipeline, WhatIsPastALimitIsInvalidAndWhatIsAtItWorks) {
  FakeDisk disk;
  const auto ledger = LedgerOn(disk.Open());
  const std::string from(128, 'f');
  const std::string to(128, 't');
  Fund(*ledger, from, kMaxAmount);
  Fund(*ledger, to, 1);
  const Leg leg{from, to, kMaxAmount / 1000};
  const std::string huge(5 << 20, 'k');
  const std::string memo(256, 'm');
  const std::vector<Reply> replies =
      RunAll(*ledger, {Transfer{"k", List<Leg>(257, leg)}, Deduct{huge, from, 1},
                       Deduct{"k", from, -1}, Refund{"k", "of", List<Amount>(100'000, 1)},
                       Expire{"h"}, Transfer{"k", List<Leg>(256, leg), memo}});
  for (size_t i = 0; i < 5; ++i) EXPECT_EQ(replies.at(i).status, Status::kInvalid) << i;
  EXPECT_HAS(replies[0].message, "\"legs\"");
  EXPECT_HAS(replies[1].message, "\"key\"");
  EXPECT_EQ(replies.at(5).amounts.size(), 256U);
  EXPECT_EQ(ledger->Run(Refund{"back", "k"}).accounts.at(0).balance, kMaxAmount);
}

TEST(Pipeline, TotalsPassSixtyFourBits) {
  FakeDisk disk;
  const auto ledger = LedgerOn(disk.Open());
  ledger->Run(Open{"a"});
  List<Leg> legs;
  for (int i = 0; i < 100; ++i)
    legs.insert(legs.end(), {{kOutside, "a", kMaxAmount}, {"a", kOutside, kMaxAmount}});
  ASSERT_TRUE(ledger->Run(Transfer{"k", legs}).ok());
  EXPECT_HAS(JsonOf(ledger->Run(Totals{})), R"("balance":"0","entered":"100000000000000000000")");
}

TEST(Pipeline, AHoldExpiresOnAnIdleLedgerAndAfterDowntime) {
  FakeDisk disk;
  std::atomic<int> syncs = 0;
  disk.before_append = [&] { ++syncs; };
  auto ledger = LedgerOn(disk.Open());
  Fund(*ledger, "a", 10);
  ASSERT_TRUE(ledger->Run(Hold{"idle", {{"a", kOutside, 4}}, 20}).ok());
  ASSERT_TRUE(Eventually([&] { return syncs == 4; }));

  const Reply held = ledger->Run(Hold{"down", {{"a", kOutside, 4}}, 300});
  ledger.reset();
  std::this_thread::sleep_until(held.time + milliseconds(300));
  ledger = LedgerOn(disk.Open());
  ASSERT_TRUE(Eventually([&] { return syncs == 6; }));
  EXPECT_EQ(ledger->Run(Capture{"c", "down"}).status, Status::kHoldExpired);
  EXPECT_EQ(ledger->Run(Balance{"a"}).accounts.at(0).available, 10);
}

TEST(Pipeline, ManyAccountsAreListedInByteOrderWhileMoreAreOpened) {
  FakeDisk disk;
  const auto ledger = LedgerOn(disk.Open());
  Dice dice(1);
  std::set<std::string> names;
  for (const int count : {40'000, 3, 500}) {
    Batch batch;
    for (int i = 0; i < count; ++i) {
      batch.Add(Open{*names
                          .insert(fmt::format("{}{}", dice.Among({"u", "user:", "é", "主"}),
                                              dice.Below(1'000'000)))
                          .first});
    }
    ledger->Run(std::move(batch));
    std::vector<std::string> listed;
    Reply page;
    do {
      page = ledger->Run(Accounts{.limit = 10'000, .after = page.next_account});
      for (const AccountState& account : page.accounts) listed.push_back(account.account);
    } while (!page.next_account.empty());
    EXPECT_TRUE(listed == std::vector(names.begin(), names.end()));
  }
}

TEST(Pipeline, APageOfLargeHoldsEndsEarly) {
  FakeDisk disk;
  const auto ledger = LedgerOn(disk.Open());
  Fund(*ledger, "a", kMaxAmount);
  for (int i = 0; i < 150; ++i)
    ledger->Run(Hold{std::to_string(i), List<Leg>(256, {"a", kOutside, 1}), 600'000});
  const Reply first = ledger->Run(Holds{"a", 1000});
  ASSERT_TRUE(first.next);
  EXPECT_EQ(first.holds.size() + ledger->Run(Holds{"a", 1000, first.next}).holds.size(), 150U);
}

TEST(Pipeline, AFewLargeEntriesAreSealedAndCheckpointedToo) {
  FakeDisk disk;
  {
    const auto ledger = LedgerOn(disk.Open(), {.replay_bytes = 10'000});
    Fund(*ledger, "a", kMaxAmount);
    for (int i = 0; i < 3; ++i)
      ledger->Run(Transfer{std::to_string(i), List<Leg>(256, {"a", kOutside, 1})});
  }
  EXPECT_TRUE(disk.records.contains(RecordKey(RecordKind::kCheckpoint)));
  EXPECT_TRUE(disk.records.contains(RecordKey(RecordKind::kKeyManifest)));
}

TEST(Pipeline, ACleanStopLeavesLittleToReplay) {
  for (const int deducts : {10, 200}) {
    FakeDisk disk;
    {
      const auto ledger = LedgerOn(disk.Open(), {.close_entries = 100});
      Fund(*ledger, "a", kMaxAmount);
      for (int i = 0; i < deducts; ++i) ledger->Run(Deduct{std::to_string(i), "a", 1});
    }
    EXPECT_EQ(disk.records.contains(RecordKey(RecordKind::kCheckpoint)), deducts > 100);
    EXPECT_EQ(disk.records.contains(RecordKey(RecordKind::kKeyManifest)), deducts > 100);
  }
}

TEST(Pipeline, ACommandKeepsTheTextOfATemporaryAndOnlyViewsAnyOther) {
  FakeDisk disk;
  const auto ledger = LedgerOn(disk.Open());
  const std::string account(40, 'a');
  Fund(*ledger, account, 10);
  const std::string id(30, '7');
  std::vector<Command> copies;
  {
    const Deduct deduct{.key = "charge:" + id, .account = account, .amount = 1};
    EXPECT_EQ(deduct.account.data(), account.data());
    copies = {deduct, Transfer{"gift:" + id, {{std::string(account), kOutside, 1}}}};
  }
  const std::vector<std::string> reuse_of_freed_memory(8, std::string(37, 'x'));
  for (const Reply& reply : RunAll(*ledger, copies)) EXPECT_EQ(reply.status, Status::kOk);
  EXPECT_EQ(ledger->Run(Lookup{"charge:" + id}).status, Status::kOk);
  EXPECT_EQ(ledger->Run(Lookup{"gift:" + id}).status, Status::kOk);
}

}  // namespace
}  // namespace hotledger
