// The rules that the simulator can't reach: the calendar's odd days, and the largest sizes.

#include "absl/time/time.h"

#include "tests/support/fake_disk.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

class RulesTest : public testing::Test {
 protected:
  RulesTest() {
    disk.test_clock = Time{};
    ledger = LedgerOn(disk.Open());
    ledger->Run(Open{"a"});
  }

  // Gives "a" `count` grants of 1, whose keys are `prefix` and a number from 0.
  void AddGrants(const std::string& prefix, int count) {
    Batch batch;
    for (int i = 0; i < count; ++i) {
      batch.Add(
          Credit{.key = prefix + std::to_string(i), .account = "a", .amount = 1, .ttl_ms = 1000});
    }
    for (const Reply& reply : ledger->Run(std::move(batch))) ASSERT_TRUE(reply.ok());
  }

  FakeDisk disk;
  std::unique_ptr<Ledger> ledger;
};

// `text` is a minute in UTC, such as 2021-03-14T05:00.
Time MinuteAt(const std::string& text) {
  absl::Time time;
  INVARIANT(absl::ParseTime("%Y-%m-%dT%H:%M", text, &time, nullptr));
  return Time(std::chrono::seconds(absl::ToUnixSeconds(time)));
}

// The instants were worked out with Python's zoneinfo.
TEST(Calendar, UsageStartsAfreshExactlyWhenTheZonesDayWeekOrMonthDoes) {
  struct Case {
    Window window;
    const char* zone;
    int64_t day;
    const char* start;
    std::vector<std::string> ends;
  };
  using enum Window;
  const std::vector<Case> cases = {
      // A day of 23 hours, and one of 25.
      {kDay, "America/New_York", 1, "2021-03-13T12:00", {"2021-03-14T05:00", "2021-03-15T04:00"}},
      {kDay, "America/New_York", 1, "2021-11-06T12:00", {"2021-11-07T04:00", "2021-11-08T05:00"}},
      // A midnight that was skipped, and a last hour that came twice.
      {kDay, "America/Sao_Paulo", 1, "2018-11-03T12:00", {"2018-11-04T03:00", "2018-11-05T02:00"}},
      {kDay, "America/Sao_Paulo", 1, "2019-02-15T12:00", {"2019-02-16T02:00", "2019-02-17T03:00"}},
      // A midnight that came twice.
      {kDay, "America/Havana", 1, "2021-11-06T12:00", {"2021-11-07T04:00", "2021-11-08T05:00"}},
      // The clocks change by half an hour.
      {kDay,
       "Australia/Lord_Howe",
       1,
       "2021-04-03T00:00",
       {"2021-04-03T13:00", "2021-04-04T13:30"}},
      {kDay,
       "Australia/Lord_Howe",
       1,
       "2021-10-02T00:00",
       {"2021-10-02T13:30", "2021-10-03T13:00"}},
      // A day that was skipped.
      {kDay, "Pacific/Apia", 1, "2011-12-29T12:00", {"2011-12-30T10:00", "2011-12-31T10:00"}},
      // Offsets.
      {kDay, "+05:45", 1, "2030-01-01T00:00", {"2030-01-01T18:15", "2030-01-02T18:15"}},
      {kDay, "-00:30", 1, "2030-01-01T00:00", {"2030-01-01T00:30", "2030-01-02T00:30"}},
      // Short months and leap years.
      {kMonth,
       "UTC",
       31,
       "2023-01-31T00:00",
       {"2023-02-28T00:00", "2023-03-31T00:00", "2023-04-30T00:00"}},
      {kMonth, "UTC", 30, "2024-01-30T00:00", {"2024-02-29T00:00", "2024-03-30T00:00"}},
      {kMonth, "UTC", 29, "2100-02-01T00:00", {"2100-02-28T00:00", "2100-03-29T00:00"}},
      {kMonth, "+14:00", 1, "2029-12-15T00:00", {"2029-12-31T10:00", "2030-01-31T10:00"}},
      {kMonth, "Europe/Berlin", 31, "2024-03-01T00:00", {"2024-03-30T23:00", "2024-04-29T22:00"}},
      // Weeks. A day above 7 means Sunday.
      {kWeek, "UTC", 1, "2029-12-30T00:00", {"2029-12-31T00:00", "2030-01-07T00:00"}},
      {kWeek, "America/New_York", 7, "2021-03-08T00:00", {"2021-03-14T05:00", "2021-03-21T04:00"}},
      {kWeek, "-08:00", 20, "2030-01-01T00:00", {"2030-01-06T08:00", "2030-01-13T08:00"}},
  };
  for (const Case& one : cases) {
    FakeDisk disk;
    Time now = *(disk.test_clock = MinuteAt(one.start));
    const auto ledger = LedgerOn(disk.Open(), {.key_table_size = 64});
    Fund(*ledger, "a", 100);
    RunAll(*ledger,
           {Configure{.key = "day", .account = "a", .window_zone = one.zone, .window_day = one.day},
            Configure{.key = "limit", .account = "a", .window_count = 1, .window = one.window},
            Deduct{"first", "a", 1}});
    for (const std::string& text : one.ends) {
      SCOPED_TRACE(std::string(one.zone) + ' ' + text);
      const Time end = MinuteAt(text);
      const int64_t ms = (end - std::exchange(now, end)) / std::chrono::milliseconds(1);
      const std::vector<Reply> replies =
          RunAll(*ledger, {AdvanceClock{ms - 1}, Balance{"a"}, Deduct{"before " + text, "a", 1},
                           AdvanceClock{1}, Deduct{"at " + text, "a", 1}});
      EXPECT_EQ(replies[1].accounts.at(0).window_ends, end);
      EXPECT_EQ(replies[2].limit, "window_count");
      EXPECT_EQ(replies[4].status, Status::kOk);
    }
  }
}

TEST_F(RulesTest, AnAccountTakesTenThousandGrantsAndListsTheFirstHundred) {
  AddGrants("g", 10'000);
  const auto grant = [&](const char* key) {
    return ledger->Run(Credit{.key = key, .account = "a", .amount = 1, .priority = 99});
  };
  const Reply refused = grant("one too many");
  EXPECT_EQ(refused.status, Status::kLimitExceeded);
  EXPECT_EQ(refused.limit, "grants");
  EXPECT_EQ(refused.account, "a");
  EXPECT_TRUE(ledger->Run(Credit{"plain", "a", 1}).ok());

  ASSERT_TRUE(ledger->Run(Deduct{"spend", "a", 1}).ok());
  EXPECT_TRUE(grant("in its place").ok());
  // A refund opens its grant again, even beyond the limit.
  ASSERT_TRUE(ledger->Run(Refund{"back", "spend"}).ok());
  const AccountState state = ledger->Run(Balance{"a"}).accounts.at(0);
  EXPECT_EQ(state.balance, 10'002);
  ASSERT_EQ(state.grants.size(), 100U);
  EXPECT_EQ(state.grants.front().key, "g0");
  EXPECT_EQ(state.grants.back().key, "g99");
}

TEST_F(RulesTest, AWriteOrGroupThatWouldBeTooLargeIsRefusedAndChangesNothing) {
  // A refund records the key of each grant that it opens again.
  const std::string name(120, 'g');
  AddGrants(name, 6000);
  ASSERT_TRUE(ledger->Run(Deduct{"spend", "a", 6000}).ok());
  const Reply whole = ledger->Run(Refund{"whole", "spend"});
  EXPECT_EQ(whole.status, Status::kLimitExceeded);
  EXPECT_EQ(whole.limit, "size");

  const Refund half{.of = "spend", .amounts = {3000}};
  const Reply group = ledger->Run(Atomic{"halves", {half, half}});
  EXPECT_EQ(group.limit, "size");
  EXPECT_EQ(group.step, 1);
  EXPECT_EQ(BalanceOf(*ledger, "a"), 0);
  EXPECT_EQ(ledger->Run(Lookup{"spend"}).remaining, std::vector<Amount>{6000});
  EXPECT_EQ(ledger->Run(Refund{"half", "spend", {3000}}).accounts.at(0).balance, 3000);
}

TEST_F(RulesTest, ALapseCannotTakeABalanceBelowItsFloor) {
  const std::vector<Reply> replies = RunAll(
      *ledger,
      {Credit{.key = "grant", .account = "a", .amount = 10, .ttl_ms = 5},
       Hold{"pin", {{"a", kOutside, 10}}, 10},
       Deduct{.key = "to the floor", .account = "a", .amount = kMaxAmount, .force = true},
       Deduct{.key = "past it", .account = "a", .amount = 1, .force = true}, AdvanceClock{10}});
  EXPECT_EQ(replies[2].status, Status::kOk);
  EXPECT_EQ(replies[3].status, Status::kOverflow);
  EXPECT_EQ(BalanceOf(*ledger, "a"), -kMaxAmount);
}

}  // namespace
}  // namespace hotledger
