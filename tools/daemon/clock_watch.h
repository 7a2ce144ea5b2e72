// Tells the operator when the wall clock and the ledger's time disagree, and what to do about it.

#ifndef TOOLS_DAEMON_CLOCK_WATCH_H_
#define TOOLS_DAEMON_CLOCK_WATCH_H_

#include <filesystem>
#include <optional>
#include <string_view>
#include <utility>

#include "engine/runtime/scheduler.h"

namespace hotledger {

// What to do when the wall clock is `skew` seconds ahead of the ledger's time.
inline std::string_view ClockAdvice(int64_t skew) {
  return skew > 0
             ? "correct that machine's clock, or if it is right, run `hotledger set-clock now`"
             : "correct that machine's clock, or if another source shows that it is right, run "
               "`hotledger set-clock TIME --rewind` with the time from that source";
}

class ClockWatch {
 public:
  explicit ClockWatch(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Call it several times a second. It logs each change, and a lasting skew every ten minutes.
  void Check(const EngineGauges& gauges);

 private:
  const std::filesystem::path folder_;
  std::optional<int> direction_;  // 1 while the wall clock is ahead, -1 while it is behind, or 0.
  Instant next_warning_;
};

}  // namespace hotledger

#endif  // TOOLS_DAEMON_CLOCK_WATCH_H_
