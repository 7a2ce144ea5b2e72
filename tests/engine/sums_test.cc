// What the simulator's short histories don't show: how much a read of a long one has to read.

#include <fmt/core.h>

#include "engine/queries/group_ranking.h"
#include "tests/support/fake_disk.h"
#include "tests/support/stepping.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

class SumsTest : public testing::Test {
 protected:
  static constexpr int kDays = 3;
  static constexpr int kSalesADay = 2048;
  static constexpr Time kFirstDay = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);

  // Each sale is followed by a refusal. Two of them a day have a tip.
  SumsTest() {
    disk.test_clock = kFirstDay;
    ledger = LedgerOn(disk.Open(), {.journal_tail_bytes = 0, .checkpoint_entries = 4096});
    Fund(*ledger, "fan", 1'000'000);
    ledger->Run(Open{"shop"});
    ledger->Run(Open{"staff"});
    for (int day = 0; day < kDays; ++day) {
      Batch batch;
      for (int i = 0; i < kSalesADay; ++i) {
        Transfer sale{fmt::format("sale-{}-{}", day, i), {{"fan", "shop", day + 1}}};
        if (i % 1024 == 0) sale.legs.push_back({"fan", "staff", 5});
        batch.Add(sale);
        batch.Add(Deduct{fmt::format("payout-{}-{}", day, i), "shop", 1'000'000});
      }
      batch.Add(AdvanceClock{86'400'000});
      ledger->Run(std::move(batch));
    }
  }

  // Runs `read`, which may fetch only a small part of the journal's 390 blocks or so.
  Reply RunCheaply(const Command& read, int64_t most_blocks = 80) {
    const int64_t before = disk.blocks_read;
    Reply reply = ledger->Run(read);
    EXPECT_LE(disk.blocks_read - before, most_blocks) << JsonOf(read);
    return reply;
  }

  FakeDisk disk;
  std::unique_ptr<Ledger> ledger;
};

TEST_F(SumsTest, AReadOfALongHistoryFetchesLittleOfIt) {
  const Time second_day = kFirstDay + std::chrono::days(1);
  EXPECT_EQ(RunCheaply(Sums{"shop"}, 0).groups.at(0).in, 6 * kSalesADay);
  EXPECT_EQ(RunCheaply(Sums{"shop", second_day, second_day + std::chrono::days(1)}).groups.at(0).in,
            2 * kSalesADay);
  EXPECT_EQ(JsonOf(RunCheaply(Sums{.account = "shop", .by = "day", .limit = 2})),
            R"({"status":"ok","groups":[{"group":"2030-01-01","in":"2048","out":"0"},)"
            R"({"group":"2030-01-02","in":"4096","out":"0"}],"more":true})");
  EXPECT_EQ(JsonOf(RunCheaply(Sums{.account = "staff", .by = "counterparty"})),
            R"({"status":"ok","groups":[{"group":"fan","in":"30","out":"0"}]})");

  const Statement refusals{.account = "shop", .limit = 2, .until = second_day, .refusals = true};
  EXPECT_EQ(RunCheaply(refusals).lines.at(0).key, "payout-0-2047");
  EXPECT_EQ(JsonOf(RunCheaply(Statement{"staff"})), JsonOf(RunCheaply(Statement{"staff"})));
  EXPECT_EQ(RunCheaply(Statement{"staff"}, 0).lines.size(), 6U);  // From the cache.
}

TEST_F(SumsTest, ALongScanGivesUpOnceItsNodeIsDeposed) {
  ledger.reset();
  const auto store = disk.Open().value();
  const auto engine = Engine::Open(*store, {.sums_groups = 1}).value();
  const auto ask = [&] {
    const auto job = std::make_shared<Job>(
        BatchOf({Sums{.account = "fan", .by = "counterparty"}}).bytes(), engine->hasher());
    job->caller = std::make_shared<Caller>();
    Group group;
    EXPECT_TRUE(ApplyAndCommit(*engine, job, kFirstDay, group).ok());
    EXPECT_TRUE(engine->Resolve(group.answers.at(0), /*may_use_archive=*/false).ok());
    return *Replies(group.answers.at(0).replies, 1).begin();
  };
  EXPECT_EQ(ask().groups.size(), 3U);
  engine->EndLongReads();
  EXPECT_EQ(ask().status, Status::kUnreachable);
}

TEST(GroupRanking, IsExactWithFarMoreGroupsThanItCountsAtOnce) {
  GroupRanking ranking(3, {.groups_at_once = 100});
  int passes = 0;
  do {
    ++passes;
    for (int i = 0; i < 2000; ++i) ranking.Add(std::to_string(i % 1000), i % 500, 1);
  } while (ranking.EndPass([](std::string_view key) { return key; }));
  EXPECT_GE(passes, 10);
  EXPECT_LE(passes, 20);
  EXPECT_EQ(JsonOf(Reply{.groups = std::move(ranking).Finish()}),
            R"({"status":"ok","groups":[{"group":"499","in":"998","out":"2"},)"
            R"({"group":"999","in":"998","out":"2"},{"group":"498","in":"996","out":"2"}]})");
}

TEST(GroupRanking, GivesUpPastItsLimit) {
  GroupRanking ranking(3, {.groups_at_once = 100, .most_groups = 1000});
  for (int i = 0; i < 5000; ++i) ranking.Add(std::to_string(i), 1, 0);
  EXPECT_TRUE(ranking.gave_up());
}

TEST(Statements, APageOfLargeTransfersEndsEarlyAndTheNextGoesOn) {
  const ScratchFolder scratch;
  const auto ledger = OpenLedger(scratch / "ledger").value();
  Fund(*ledger, "payer", 1'000'000);
  std::vector<Command> commands;
  List<Leg> legs;
  for (size_t i = 0; i < kMaxLegs; ++i) {
    commands.emplace_back(Open{std::to_string(i)});
    legs.push_back({"payer", std::to_string(i), 1});
  }
  for (int i = 0; i < 130; ++i) commands.emplace_back(Transfer{std::to_string(i), legs});
  RunAll(*ledger, commands);
  const Reply first = ledger->Run(Statement{"payer", 1000});
  ASSERT_TRUE(first.next);
  EXPECT_EQ(first.lines.size() + ledger->Run(Statement{"payer", 1000, first.next}).lines.size(),
            131U);
}

}  // namespace
}  // namespace hotledger
