#include "net/server/metrics/forecast.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace hotledger {

std::optional<int64_t> Forecast::Add(Clock::time_point now, int64_t used_bytes,
                                     int64_t free_bytes) {
  samples_.push_back({now, used_bytes});
  while (now - samples_.front().time > kWindow) samples_.pop_front();
  const Clock::duration part = (now - samples_.front().time) / 3;
  if (3 * part < kShortestWindow) return std::nullopt;

  std::array<int64_t, 3> lowest = {INT64_MAX, INT64_MAX, INT64_MAX};
  for (const Sample& sample : samples_) {
    const auto place = static_cast<size_t>((sample.time - samples_.front().time) / part);
    int64_t& low = lowest.at(std::min<size_t>(place, 2));
    low = std::min(low, sample.used_bytes);
  }
  // A level that would no longer fit is no comfort.
  if (highest_held_bytes_ - used_bytes > free_bytes) highest_held_bytes_ = 0;
  highest_held_bytes_ = std::max(highest_held_bytes_, lowest[0]);

  constexpr int64_t kNoiseBytes = 256 << 10;
  const int64_t growth = std::min(lowest[1] - lowest[0], lowest[2] - lowest[1]);
  if (growth < kNoiseBytes || lowest[2] <= highest_held_bytes_) return std::nullopt;
  const double seconds = std::chrono::duration<double>(part).count() *
                         static_cast<double>(std::max<int64_t>(free_bytes, 0)) /
                         static_cast<double>(growth);
  constexpr double kTenYears = 10 * 365 * 86'400.0;
  return seconds > kTenYears ? std::nullopt : std::optional<int64_t>(std::llround(seconds));
}

}  // namespace hotledger
