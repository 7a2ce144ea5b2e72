// Tells the operator when the wall clock and the ledger's time disagree, and what to do about it.

#ifndef TOOLS_DAEMON_CLOCK_WATCH_H_
#define TOOLS_DAEMON_CLOCK_WATCH_H_

#include <filesystem>
#include <optional>
#include <utility>

#include "engine/runtime/scheduler.h"

namespace hotledger {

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
