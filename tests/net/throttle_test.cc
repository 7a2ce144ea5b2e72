// Rate limits, on a clock that the test moves.

#include "net/server/rate_limit/throttle.h"

#include <map>

#include "tests/support/testing.h"

namespace hotledger {
namespace {

class ThrottleTest : public testing::Test {
 protected:
  // Returns how many were admitted.
  int64_t Offer(int sender, const std::vector<Command>& commands) {
    const Job job(BatchOf(commands).bytes(), hasher);
    verdicts.assign(commands.size(), {});
    throttle.Admit(job, job.requests, verdicts, senders[sender], now, /*stop_at_refusal=*/false);
    return std::count(verdicts.begin(), verdicts.end(), Verdict{});
  }

  int64_t Offer(int sender, std::string_view account, size_t count) {
    return Offer(sender, std::vector<Command>(count, Deduct{"k", account, 1}));
  }

  // Calls `step` every millisecond for ten seconds.
  template <class Step>
  void ForTenSeconds(Step step) {
    for (int ms = 0; ms < 10'000; ++ms, now += std::chrono::milliseconds(1)) step(ms);
  }

  const Hasher hasher{7, 48};
  Throttle throttle{hasher};
  std::map<int, Throttle::Sender> senders;
  std::vector<Verdict> verdicts;
  Throttle::Clock::time_point now{std::chrono::hours(24 * 400)};
};

TEST_F(ThrottleTest, AFloodedAccountGetsTheRateAndAQuietOneOnTheSameConnectionIsNeverRefused) {
  throttle.Set({.rate = 10'000});
  int64_t flood = 0;
  int64_t quiet = 0;
  ForTenSeconds([&](int /*ms*/) {
    flood += Offer(0, "hot", 30);
    quiet += Offer(0, "quiet", 1);
  });
  EXPECT_EQ(quiet, 10'000);
  EXPECT_NEAR(static_cast<double>(flood + quiet), 100'000, 2000);
}

TEST_F(ThrottleTest, AGreedyConnectionGetsOnlyWhatTheOthersLeave) {
  throttle.Set({.rate = 10'000});
  int64_t greedy = 0;
  int64_t modest = 0;
  ForTenSeconds([&](int ms) {
    for (int i = 0; i < 3; ++i) greedy += Offer(0, std::to_string(ms * 3 + i), 10);
    modest += Offer(1, std::to_string(-ms), 3);
  });
  EXPECT_EQ(modest, 30'000);
  EXPECT_NEAR(static_cast<double>(greedy), 70'000, 2000);
}

TEST_F(ThrottleTest, EachAccountKeepsItsOwnRateAmongManyOthers) {
  throttle.Set({.account_rate = 50, .accounts = {{"free", kNoLimit}, {"slow", 2}}});
  std::map<std::string, int64_t> admitted;
  int64_t crowd = 0;
  ForTenSeconds([&](int ms) {
    for (const char* account : {"usual", "free", "slow"}) admitted[account] += Offer(0, account, 1);
    for (int i = 0; i < 30; ++i) crowd += Offer(1, std::to_string(ms * 30 + i), 1);
  });
  EXPECT_EQ(crowd, 300'000);
  EXPECT_EQ(admitted,
            (std::map<std::string, int64_t>{{"free", 10'000}, {"slow", 22}, {"usual", 550}}));
}

TEST_F(ThrottleTest, TheHintIsLongEnough) {
  for (const FlowRules& rules : {FlowRules{.rate = 3}, FlowRules{.account_rate = 3}}) {
    throttle.Set(rules);
    EXPECT_EQ(Offer(0, "a", 10), 3);
    EXPECT_LE(verdicts.back().retry_after_ms, 334);
    now += std::chrono::milliseconds(verdicts.back().retry_after_ms);
    EXPECT_EQ(Offer(0, "a", 10), 1);
  }
}

TEST_F(ThrottleTest, ATransferCountsOnceAgainstEachPayerAndNotAgainstPayees) {
  throttle.Set({.account_rate = 2});
  const Transfer gift{"k", {{"a", "fee", 1}, {"a", "b", 1}, {kOutside, "a", 1}}};
  EXPECT_EQ(Offer(0, {gift, gift, gift}), 2);
  EXPECT_EQ(Offer(0, {Transfer{"k", {{"c", "fee", 1}, {"a", "fee", 1}}}}), 0);
  EXPECT_EQ(Offer(0, "c", 3) + Offer(0, "fee", 3), 4);
  EXPECT_EQ(Offer(0, {Transfer{"k", {{kOutside, "fee", 1}}}}), 1);
}

TEST_F(ThrottleTest, AGroupCountsOnceAgainstEachPayerOfItsSteps) {
  throttle.Set({.account_rate = 2});
  const Deduct fee{.account = "b", .amount = 1};
  const Atomic group{"k", {Transfer{.legs = {{"a", "shop", 1}}}, fee, fee}};
  EXPECT_EQ(Offer(0, {group, group, group}), 2);
  EXPECT_EQ(Offer(0, "a", 1) + Offer(0, "b", 1), 0);
  EXPECT_EQ(Offer(0, "shop", 3), 2);
}

TEST_F(ThrottleTest, TheReserveLetsAPersonReadAndFreezeAFloodedAccountAtNoCostToIt) {
  for (const FlowRules& rules : {FlowRules{.rate = 100}, FlowRules{.account_rate = 100}}) {
    throttle.Set(rules);
    Throttle::TokenRate reserve{Throttle::kReserveRate};
    senders[1].reserve = &reserve;
    int64_t flood = 0;
    int64_t person = 0;
    ForTenSeconds([&](int ms) {
      flood += Offer(0, {Deduct{"k", "hot", 1}, Balance{"hot"}});
      if (ms % 500 == 499)
        person += Offer(1, {Balance{"hot"}, Statement{"hot"}, Configure{"k", "hot"}});
    });
    EXPECT_EQ(person, 60);
    if (rules.rate == kNoLimit) {
      EXPECT_NEAR(static_cast<double>(flood), 1100, 2);
    }
  }
}

TEST_F(ThrottleTest, AFloodGetsNoWriteFromTheReserveAndNoMoreReadsOnMoreConnections) {
  throttle.Set({.account_rate = 1});
  Throttle::TokenRate reserve{Throttle::kReserveRate};
  for (int sender = 1; sender <= 50; ++sender) senders[sender].reserve = &reserve;
  const Deduct deduct{"k", "hot", 1};
  int64_t reads = 0;
  int64_t writes = 0;
  ForTenSeconds([&](int ms) {
    Offer(0, "hot", 1);
    reads += Offer(1 + ms % 50, {Balance{"hot"}, deduct, Atomic{"g", {deduct}}});
    writes += std::count(verdicts.begin() + 1, verdicts.end(), Verdict{});
  });
  EXPECT_EQ(writes, 0);
  EXPECT_NEAR(static_cast<double>(reads), 11 * Throttle::kReserveRate, 1);
}

TEST_F(ThrottleTest, TheReserveLiftsNeitherTheTokensRateNorTheLedgers) {
  Throttle::TokenRate reserve{Throttle::kReserveRate};
  Throttle::TokenRate own{3};
  senders[0] = {.token_rate = &own, .reserve = &reserve};
  senders[1].reserve = &reserve;
  const std::vector<Command> reads(30, Balance{"hot"});
  throttle.Set({.account_rate = 1});
  EXPECT_EQ(Offer(0, reads), 3);
  throttle.Set({.rate = 2});
  EXPECT_LE(Offer(1, reads), 4);
}

TEST_F(ThrottleTest, TheLastPlacesInFlightAreKeptForTheLight) {
  throttle.Set({.in_flight = 100});
  const int64_t greedy = Offer(0, "hot", 1000);
  EXPECT_GE(greedy, 85);
  EXPECT_EQ(verdicts.back().cause, Verdict::Cause::kInFlight);
  EXPECT_EQ(Offer(1, "quiet", 3), 3);
  for (int sender = 2; sender < 100; ++sender) Offer(sender, std::to_string(sender), 1);
  EXPECT_EQ(throttle.in_flight(), 100);
  throttle.CountInFlight(senders[0], -greedy);
  EXPECT_EQ(Offer(0, "hot", 10), 10);
}

}  // namespace
}  // namespace hotledger
