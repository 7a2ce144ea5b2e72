#ifndef ENGINE_SEQUENCER_LEDGER_CLOCK_H_
#define ENGINE_SEQUENCER_LEDGER_CLOCK_H_

#include <algorithm>
#include <chrono>
#include <optional>

#include "hotledger/commands.h"

namespace hotledger {

struct ClockReading {
  static ClockReading Now() {
    return {std::chrono::floor<Time::duration>(std::chrono::system_clock::now()),
            std::chrono::steady_clock::now()};
  }

  Time wall;
  std::chrono::steady_clock::time_point steady;
};

// The ledger's time: the wall clock's, but never decreasing. After the wall clock is set back it
// runs at nine tenths of real speed until that catches up, so holds still expire and windows end.
class LedgerClock {
 public:
  explicit LedgerClock(Time last) : base_(last) {}

  Time Advance(const ClockReading& now) {
    if (!base_steady_) base_steady_ = now.steady;
    const Time least =
        base_ + std::chrono::floor<Time::duration>(now.steady - *base_steady_) * 9 / 10;
    if (now.wall < least) return least;
    base_steady_ = now.steady;
    return base_ = now.wall;
  }

 private:
  Time base_;
  std::optional<std::chrono::steady_clock::time_point> base_steady_;
};

}  // namespace hotledger

#endif  // ENGINE_SEQUENCER_LEDGER_CLOCK_H_
