#include "engine/runtime/ledger_clock.h"

#include <algorithm>
#include <ctime>
#include <utility>

namespace hotledger {
namespace {

using std::chrono::floor;

// The ledger slows down until a wall clock that was set back by this much has caught up. It ignores
// a larger step, as catching up would take ten times as long.
constexpr Time::duration kLargestStepBack = std::chrono::hours(1);

}  // namespace

ClockReading ClockReading::Now() {
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  return {floor<Time::duration>(std::chrono::system_clock::now()),
          std::chrono::seconds(uptime.tv_sec) +
              floor<Time::duration>(std::chrono::nanoseconds(uptime.tv_nsec)),
          std::chrono::steady_clock::now()};
}

LedgerClock::LedgerClock(Time last_entry, const ClockReading& now) {
  Believe(now.wall, now, kLargestStepBack);
  Resume(last_entry, now);
}

Time LedgerClock::Advance(const ClockReading& now) {
  const Time::duration passed = now.uptime - std::exchange(read_at_, now.uptime);
  const Time::duration offset = now.wall.time_since_epoch() - now.uptime;
  // A clock that is corrected in small steps may have had several since the last reading.
  if (offset <= highest_offset_ + kClockTolerance + passed / 1000 &&
      offset >= followed_offset_ - largest_step_back_) {
    followed_offset_ = offset;
    // The bound rises slowly, so that many small jumps don't add up to a large one.
    const Time::duration rise = std::max(passed / 60, offset - highest_offset_ - kClockTolerance);
    highest_offset_ = std::clamp(offset, highest_offset_, highest_offset_ + rise);
  }
  const Time believed(now.uptime + followed_offset_);
  const Time least = base_ + (now.uptime - base_at_) * 9 / 10;
  if (believed < least) return least;
  Resume(believed, now);
  return believed;
}

void LedgerClock::Resume(Time last_entry, const ClockReading& now) {
  base_ = last_entry;
  base_at_ = now.uptime;
}

void LedgerClock::Witness(Time time, const ClockReading& now) {
  Believe(time, now, kClockTolerance);
  Resume(time, now);
}

void LedgerClock::Set(Time time, const ClockReading& now) {
  Believe(now.wall, now, kLargestStepBack);
  Resume(time, now);
}

void LedgerClock::Believe(Time time, const ClockReading& now, Time::duration largest_step_back) {
  followed_offset_ = highest_offset_ = time.time_since_epoch() - now.uptime;
  largest_step_back_ = largest_step_back;
  read_at_ = now.uptime;
}

}  // namespace hotledger
