// The ledger's time. It follows the wall clock, unless that jumps in a way that the monotonic clock
// or the cluster contradicts. It never decreases, except when an admin rewinds it.

#ifndef ENGINE_RUNTIME_LEDGER_CLOCK_H_
#define ENGINE_RUNTIME_LEDGER_CLOCK_H_

#include <chrono>

#include "hotledger/commands.h"

namespace hotledger {

using Instant = std::chrono::steady_clock::time_point;

// The machine's clocks, at one moment.
struct ClockReading {
  static ClockReading Now();

  Time wall{};
  Time::duration uptime{};  // Monotonic, and it goes on while the machine is suspended.
  Instant steady{};         // Monotonic, for timeouts.
};

// Clocks that differ by no more than this are taken to agree.
inline constexpr Time::duration kClockTolerance = std::chrono::seconds(5);

// Not thread-safe. It works with offsets, each a time minus the uptime: a correct wall clock's
// offset stays the same, and a jump changes it.
class LedgerClock {
 public:
  // The wall clock is believed at first, because a ledger may have been stopped for any length of
  // time.
  LedgerClock(Time last_entry, const ClockReading& now);

  // The ledger's time now. Readings must come in order.
  Time Advance(const ClockReading& now);

  // Goes on from the time of the last entry, which another node wrote.
  void Resume(Time last_entry, const ClockReading& now);

  // Takes `time` as right, on the word of the cluster's leader.
  void Witness(Time time, const ClockReading& now);

  // Takes `time`, and the wall clock from here on, as right, on the word of an admin.
  void Set(Time time, const ClockReading& now);

 private:
  void Believe(Time time, const ClockReading& now, Time::duration largest_step_back);

  Time::duration followed_offset_{};  // The last offset that was believed.
  Time::duration highest_offset_{};   // A wall clock that was set back may return to this.
  Time::duration largest_step_back_{};
  Time::duration read_at_{};

  // The ledger's time at some uptime, from which it runs at no less than nine tenths of real speed.
  Time base_{};
  Time::duration base_at_{};
};

}  // namespace hotledger

#endif  // ENGINE_RUNTIME_LEDGER_CLOCK_H_
