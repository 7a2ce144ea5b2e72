#include "engine/runtime/ledger_clock.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

using std::chrono_literals::operator""s;
using std::chrono_literals::operator""h;

class LedgerClockTest : public testing::Test {
 protected:
  static constexpr Time kStart{500'000h};
  static constexpr Time::duration kYear = 365 * 24h;

  // Lets real time pass, and returns the ledger's time since the start.
  Time::duration After(Time::duration passed) {
    now.uptime += passed;
    now.wall += passed;
    return clock.Advance(now) - kStart;
  }

  ClockReading now{kStart};
  LedgerClock clock{kStart, now};
};

TEST_F(LedgerClockTest, FollowsASmallStepAhead) {
  now.wall += 3s;
  EXPECT_EQ(After(1s), 4s);
}

TEST_F(LedgerClockTest, IgnoresALargeJumpEitherWayAndFollowsTheClockAgainOnceItIsBack) {
  Time::duration passed{};
  for (const Time::duration jump : {kYear, -kYear, Time::duration(60s)}) {
    now.wall += jump;
    EXPECT_EQ(After(2s), passed += 2s);
    now.wall -= jump;
    EXPECT_EQ(After(1s), passed += 1s);
  }
}

TEST_F(LedgerClockTest, ManySmallJumpsDoNotAddUp) {
  for (int i = 0; i < 100; ++i) {
    now.wall += 4s;
    After(1s);
  }
  EXPECT_LT(After(0s), 110s);
}

TEST_F(LedgerClockTest, SlowsDownAfterAStepBackUntilTheWallClockHasCaughtUp) {
  now.wall -= 5s;
  EXPECT_EQ(After(10s), 9s);
  EXPECT_EQ(After(90s), 95s);
}

TEST_F(LedgerClockTest, BelievesTheWallClockAfterALongRest) {
  now.wall += kYear;
  clock = LedgerClock(kStart, now);
  EXPECT_EQ(After(1s), kYear + 1s);
}

TEST_F(LedgerClockTest, TakesTheLeadersWordOverItsOwnWallClock) {
  now.wall += kYear;
  clock = LedgerClock(kStart, now);
  clock.Witness(kStart, now);
  EXPECT_EQ(After(1s), 1s);
}

TEST_F(LedgerClockTest, FollowsAJumpThatAnAdminHasAccepted) {
  now.wall += kYear;
  EXPECT_EQ(After(1s), 1s);
  clock.Set(now.wall, now);
  EXPECT_EQ(After(1s), kYear + 2s);
}

}  // namespace

}  // namespace hotledger
