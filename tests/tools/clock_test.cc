// The ledger's time in real daemons, whose wall clocks libfaketime moves.

#include <filesystem>
#include <thread>

#include "tests/support/test_cluster.h"

namespace hotledger {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;
using std::chrono_literals::operator""h;

Time WallNow() { return ClockReading::Now().wall; }

class WrongClockTest : public testing::Test {
 protected:
  void SetUp() override {
    if (kMemoryFactor != 1) GTEST_SKIP() << "a sanitizer's runtime must be loaded first";
    ASSERT_TRUE(std::filesystem::exists(HOTLEDGER_FAKETIME));
    Shift(0s);
  }

  // Sets how far ahead the wall clock of a daemon with this environment is.
  void Shift(std::chrono::seconds shift) const {
    WriteFile(scratch / "next", fmt::format("{:+}\n", shift.count()));
    std::filesystem::rename(scratch / "next", scratch / "shift");
  }

  // An account with a hold of an hour, and a cap that is used up.
  static void Prepare(Ledger& ledger, const std::string& account) {
    Fund(ledger, account, 100);
    for (const Reply& reply :
         RunAll(ledger,
                {Hold{"hold-" + account, {{account, kOutside, 10}}, 3'600'000},
                 Configure{.key = "cap-" + account,
                 .account = account,
                 .window_count = 1,
                 .window_ms = 200 * 86'400'000LL,
                 .window_offset_ms = std::chrono::floor<std::chrono::milliseconds>(WallNow() - 24h)
                                         .time_since_epoch()
                                         .count()},
                 Deduct{"first-" + account, account, 1}})) {
      EXPECT_EQ(reply.status, Status::kOk);
    }
  }

  static void ExpectTrueTime(Ledger& ledger, const std::string& account, const std::string& key) {
    const Reply refused = ledger.Run(Deduct{key, account, 1});
    EXPECT_EQ(refused.status, Status::kLimitExceeded);
    EXPECT_LT(std::chrono::abs(refused.time - WallNow()), 60s);
    EXPECT_EQ(ledger.Run(Balance{account}).accounts.at(0).held, 10);
  }

  static int64_t SkewOf(const TestDaemon& daemon) {
    return boost::json::parse(daemon.Tell({"status", "--json"}))
        .at("clock_skew_seconds")
        .as_int64();
  }

  static constexpr std::chrono::seconds kYear = 365 * 24h;
  const ScratchFolder scratch;
  const Words environment = {"LD_PRELOAD=" HOTLEDGER_FAKETIME,
                             "FAKETIME_TIMESTAMP_FILE=" + scratch / "shift", "FAKETIME_NO_CACHE=1",
                             "FAKETIME_DONT_FAKE_MONOTONIC=1"};
};

TEST_F(WrongClockTest, AJumpIsShownAndNotFollowedEvenAfterARestart) {
  TestDaemon daemon(kAllProtocols, environment);
  Prepare(*daemon.Client(), "a");
  Shift(kYear);
  ExpectTrueTime(*daemon.Client(), "a", "during");
  EXPECT_NEAR(static_cast<double>(SkewOf(daemon)), kYear.count(), 2);
  EXPECT_HAS(Exchange(daemon.http(), "GET /metrics HTTP/1.1\r\nAuthorization: Bearer " +
                                         std::string(kToken) + "\r\n\r\n"),
             "hotledger_clock_skew_seconds 3153");
  ASSERT_TRUE(Eventually(
      [&] { return daemon.log().find("ahead of the ledger's time") != std::string::npos; }));

  daemon.Stop(SIGKILL);
  daemon.Start();
  ExpectTrueTime(*daemon.Client(), "a", "restarted");
  Shift(0s);
  EXPECT_EQ(SkewOf(daemon), 0);
  EXPECT_TRUE(Eventually([&] { return !std::filesystem::exists(daemon.data() + "/CLOCK"); }));
}

TEST_F(WrongClockTest, AnAdminAcceptsAJump) {
  const TestDaemon daemon({}, environment);
  const auto ledger = daemon.Client();
  Prepare(*ledger, "a");
  Shift(kYear);
  EXPECT_EQ(ledger->Run(SetClock{WallNow()}).status, Status::kInvalid);
  EXPECT_EQ(ledger->Run(SetClock{WallNow() + kYear}).status, Status::kOk);
  EXPECT_EQ(ledger->Run(Balance{"a"}).accounts.at(0).held, 0);
  EXPECT_GT(ledger->Run(Deduct{"later", "a", 1}).time, WallNow() + kYear - 60s);
  EXPECT_EQ(SkewOf(daemon), 0);
}

TEST_F(WrongClockTest, ALedgerOpensAfterALongRestAndCanBeRewoundIfThatWasWrong) {
  TestDaemon daemon({}, environment);
  Fund(*daemon.Client(), "a", 100);
  const Time before = WallNow();
  daemon.Stop(SIGTERM);
  Shift(kYear);
  daemon.Start();
  EXPECT_EQ(SkewOf(daemon), 0);
  const auto ledger = daemon.Client();
  EXPECT_GT(ledger->Run(Hold{"hold", {{"a", kOutside, 10}}, 3'600'000}).time, before + kYear);
  ledger->Run(Deduct{"early", "a", 1});

  Shift(0s);
  EXPECT_LT(SkewOf(daemon), 60 - kYear.count());
  EXPECT_HAS(ledger->Run(SetClock{WallNow()}).message, "rewind");
  ASSERT_EQ(ledger->Run(SetClock{WallNow(), /*rewind=*/true}).status, Status::kOk);
  for (int restarts = 0; restarts < 2; ++restarts) {
    EXPECT_EQ(SkewOf(daemon), 0);
    EXPECT_LT(std::chrono::abs(ledger->Run(Holds{"a"}).holds.at(0).deadline - (WallNow() + 1h)),
              60s);
    EXPECT_EQ(ledger->Run(Balance{.account = "a", .at_time = WallNow()}).accounts.at(0).balance,
              99);
    EXPECT_LE(ledger->Run(Statement{"a"}).lines.at(0).time, WallNow());
    daemon.Stop(SIGKILL);
    daemon.Start();
  }
  daemon.Stop(SIGTERM);
  EXPECT_HAS(Hotledger({"verify", "--data", daemon.data()}).output, "sound");
}

TEST_F(WrongClockTest, ANodeWhoseClockIsWrongLeadsByTheClustersTime) {
  TestCluster cluster(1);
  cluster.environments[1] = environment;
  Shift(kYear);
  cluster.Start(0);
  const auto ledger = cluster.Client();
  Prepare(*ledger, "a");
  cluster.Start(1);
  ASSERT_TRUE(
      Eventually([&] { return cluster.StatusOf(1).at("clock_skew_seconds").as_int64() > 0; }));
  cluster.Stop(0, SIGTERM);
  ASSERT_EQ(cluster.Leader(), 1U);
  ExpectTrueTime(*ledger, "a", "second");
}

// A standby joins a leader whose clock is wrong by `shift`. An admin then sets the ledger's time
// right, and the leader dies at once.
class ClockChangeTest : public WrongClockTest {
 protected:
  void ExpectStandbyTakesNewTime(std::chrono::seconds shift, bool standby_is_paused) {
    TestCluster cluster(1);
    cluster.environments[0] = environment;
    Shift(shift);
    cluster.Start(0);
    const auto ledger = cluster.Client();
    Fund(*ledger, "a", 100);
    ASSERT_EQ(ledger->Run(Hold{"hold", {{"a", kOutside, 10}}, 3'600'000}).status, Status::kOk);
    cluster.Start(1);
    ASSERT_TRUE(Eventually([&] { return cluster.StatusOf(1).at("clock_skew_seconds") != 0; }));
    if (standby_is_paused) {
      cluster.Pause(1);
      std::this_thread::sleep_for(2100ms);  // Longer than a lease.
    }
    Shift(0s);
    const Time set_to = WallNow();
    ASSERT_EQ(ledger->Run(SetClock{set_to, /*rewind=*/shift > 0s}).status, Status::kOk);
    cluster.Stop(0, SIGKILL);
    cluster.Signal(1, SIGCONT);
    const Time after = ledger->Run(Deduct{"after", "a", 1}).time;
    EXPECT_GT(after, set_to + 1500ms);  // The time went on while the lease ran out.
    EXPECT_LT(after, WallNow() + 5s);
    EXPECT_EQ(ledger->Run(Balance{"a"}).accounts.at(0).held, shift > 0s ? 10 : 0);
    EXPECT_EQ(cluster.StatusOf(1).at("clock_skew_seconds"), 0);
  }
};

TEST_F(ClockChangeTest, ARewindSurvivesTheLeader) { ExpectStandbyTakesNewTime(kYear, false); }
TEST_F(ClockChangeTest, AStandbyThatMissedARewindAdoptsIt) {
  ExpectStandbyTakesNewTime(kYear, true);
}
TEST_F(ClockChangeTest, AStandbyThatMissedAJumpAdoptsIt) {
  ExpectStandbyTakesNewTime(-kYear, true);
}

TEST_F(WrongClockTest, AStandbyIsReadyOnlyWithTheLeadersTimeAndKeepsItOverARestart) {
  TestCluster cluster(1);
  cluster.environments[1] = environment;
  Shift(kYear);
  cluster.Start(0);
  const auto ledger = cluster.Client();
  Prepare(*ledger, "a");
  EXPECT_HAS(Hotledger({"handover", "--server", cluster.address(0)}).errors, "try again");
  cluster.Start(1);
  cluster.Stop(0, SIGKILL);
  EXPECT_GT(cluster.StatusOf(1).at("clock_skew_seconds").as_int64(), 0);
  cluster.Stop(1, SIGTERM);
  cluster.Start(1);
  ExpectTrueTime(*ledger, "a", "second");
}

TEST(TestClock, StandsStillUntilAdvancedAndSurvivesARestart) {
  TestDaemon daemon({"--test-clock", "2030-01-01T00:00:00Z"});
  const Time start = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);
  const auto ledger = daemon.Client();
  Fund(*ledger, "a", 5000);
  Batch holds;
  for (int i = 0; i < 5000; ++i) holds.Add(Hold{std::to_string(i), {{"a", kOutside, 1}}, 1000});
  EXPECT_EQ(ledger->Run(std::move(holds)).begin()->time, start);
  EXPECT_EQ(ledger->Run(AdvanceClock{999}).status, Status::kOk);
  EXPECT_EQ(ledger->Run(Balance{"a"}).accounts.at(0).held, 5000);
  const Reply advanced = ledger->Run(AdvanceClock{1});
  daemon.Stop(SIGKILL);
  EXPECT_HAS(Hotledger({"verify", "--data", daemon.data()}).output,
             std::to_string(advanced.seq + 5000));
  daemon.Start();
  EXPECT_EQ(ledger->Run(Position{}).time, start + 1s);
  EXPECT_EQ(boost::json::parse(daemon.Tell({"status", "--json"})).at("test_clock"), 1);
  EXPECT_EQ(TestDaemon().Client()->Run(AdvanceClock{1}).status, Status::kInvalid);
}

}  // namespace

}  // namespace hotledger
