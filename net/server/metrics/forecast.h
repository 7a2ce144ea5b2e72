// Forecasts when memory or a disk will be full, from how its use has grown.

#ifndef NET_SERVER_METRICS_FORECAST_H_
#define NET_SERVER_METRICS_FORECAST_H_

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>

namespace hotledger {

// Use rises and falls as buffers fill and history is dropped, and it jumps when a table is resized.
// So the last half hour is cut into three parts, and only the lowest reading of each counts. Use is
// growing if that rises twice, to a level that it has not held before.
class Forecast {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::minutes kShortestWindow{1};
  static constexpr std::chrono::minutes kWindow{30};

  // Call it about once a second. Returns the seconds until `free_bytes` are used up, or nothing if
  // use is level or has not been watched for long enough.
  std::optional<int64_t> Add(Clock::time_point now, int64_t used_bytes, int64_t free_bytes);

 private:
  struct Sample {
    Clock::time_point time;
    int64_t used_bytes = 0;
  };

  std::deque<Sample> samples_;
  int64_t highest_held_bytes_ = 0;  // The highest that the first part's lowest reading has been.
};

}  // namespace hotledger

#endif  // NET_SERVER_METRICS_FORECAST_H_
