// Counts what the daemon does. It is fed once for each batch, not for each command.

#ifndef NET_SERVER_METRICS_METERS_H_
#define NET_SERVER_METRICS_METERS_H_

#include <array>
#include <chrono>
#include <deque>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/access/prefix_set.h"
#include "engine/base/mutex.h"
#include "engine/sequencer/job.h"
#include "net/server/metrics/histogram.h"

namespace hotledger {

// Thread-safe. It reads no clock.
class Meters {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::milliseconds kSlowSync{100};

  // Counts since the daemon started, or between two moments.
  struct Counts {
    void Subtract(const Counts& earlier);
    int64_t Of(Status status) const;

    // By op and status. The last op stands for commands that have none.
    std::array<std::array<int64_t, kStatusCount>, kOpCount + 1> outcomes{};
    int64_t replays = 0;
    int64_t slow_syncs = 0;
    Histogram latency;  // From an admitted command's arrival until its reply is ready.
    Histogram sync_time;
    Histogram sync_entries;
  };

  struct Second {
    Time end{};
    int64_t ok = 0;
    int64_t refused = 0;  // Refused by the ledger's rules.
    int64_t shed = 0;     // Refused without being run, or with an unknown outcome.
    double p50_us = 0;
    double p99_us = 0;
  };

  // About the last ten seconds.
  struct Recent {
    double seconds = 0;
    Counts counts;
    // The busiest accounts, each with an estimate of the commands sent for it.
    std::vector<std::pair<std::string, int64_t>> hottest;
    std::vector<Second> history;  // The last two minutes.
  };

  explicit Meters(Clock::time_point now) : marks_{{.time = now}} {}

  // Samples the accounts that a new job names.
  void Offered(const Job& job);
  // `took` is empty if the caller asked to be kept waiting. Returns how many were unauthorized.
  int64_t Answered(std::span<const Request> requests, std::string_view replies,
                   std::optional<Clock::duration> took);
  void Shed(std::span<const Request> requests, Status status);
  void Synced(Clock::duration took, int64_t entries);

  // Call it once a second.
  void Tick(Clock::time_point now, Time wall);

  Counts totals() const;
  // The busiest accounts are chosen among `seen`.
  Recent recent(Clock::time_point now, const PrefixSet& seen) const;

 private:
  using Tally = absl::flat_hash_map<std::string, int64_t>;

  // The counts at the start of one second.
  struct Mark {
    Clock::time_point time;
    Counts counts{};
    Tally accounts{};  // The accounts sampled during that second.
  };

  mutable Mutex mutex_;
  Counts totals_ ABSL_GUARDED_BY(mutex_);
  std::deque<Mark> marks_ ABSL_GUARDED_BY(mutex_);
  std::deque<Second> history_ ABSL_GUARDED_BY(mutex_);
  std::minstd_rand random_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotledger

#endif  // NET_SERVER_METRICS_METERS_H_
