#include "tools/daemon/clock_watch.h"

#include <spdlog/spdlog.h>

#include "absl/time/time.h"
#include "engine/json/json_writer.h"
#include "storage/clock_note.h"

namespace hotledger {

void ClockWatch::Check(const EngineGauges& gauges) {
  const int64_t skew_s = std::chrono::round<std::chrono::seconds>(gauges.clock_skew).count();
  const int direction = skew_s > 0 ? 1 : skew_s < 0 ? -1 : 0;
  const std::optional<int> before = std::exchange(direction_, direction);
  // A `set_clock` on the leader moves a standby's time, and may leave its wall clock still ahead.
  const bool note_is_stale =
      direction > 0 && std::chrono::abs(ReadClockNote(folder_).value_or(gauges.time) -
                                        gauges.time) > kClockTolerance;
  if (before != direction || note_is_stale) {
    // On a disk that can't be written, only the protection against a restart is lost.
    (direction > 0 ? WriteClockNote(folder_, gauges.time) : RemoveClockNote(folder_)).IgnoreError();
    if (direction == 0 && before) spdlog::info("the wall clock and the ledger's time agree again");
  }
  const Instant now = std::chrono::steady_clock::now();
  if (direction == 0 || (before == direction && now < next_warning_)) return;
  next_warning_ = now + std::chrono::minutes(10);
  spdlog::warn("the wall clock is {} {} the ledger's time, which is {}; {}",
               absl::FormatDuration(absl::Seconds(std::abs(skew_s))),
               direction > 0 ? "ahead of" : "behind", TimeText(gauges.time), ClockAdvice(skew_s));
}

}  // namespace hotledger
