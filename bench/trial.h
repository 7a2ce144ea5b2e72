// One timed run: its lanes of traffic, their latencies, and what their replies say the books hold.

#ifndef BENCH_TRIAL_H_
#define BENCH_TRIAL_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "bench/workload.h"
#include "engine/base/mutex.h"
#include "net/server/metrics/histogram.h"

namespace hotledger {

using BenchClock = std::chrono::steady_clock;

struct Shape {
  int64_t connections = 4;
  int64_t depth = 2048;
  int64_t count = 5'000'000;
  double seconds = 0;  // If not 0, nothing is sent after this long.
  // If not 0, the commands a second that are offered. Latency then counts from when each fell due.
  double rate = 0;
  int64_t beat_us = 250;  // At that rate, what falls due within this time leaves together.
};

struct Standing {
  bool operator==(const Standing&) const = default;

  Amount balance = 0;
  Amount held = 0;
};

// A command that the audit looks up afterwards.
struct Receipt {
  std::string key;
  Status status;
  Seq seq;
};

class Trial;

// One connection's traffic. Not thread-safe.
class Lane {
 public:
  Lane(Trial& trial, int64_t number);

  // Calls `send` with each command that may go now, up to `most`.
  template <class Send>
  void Fill(Send send, int64_t most = INT64_MAX) {
    const int64_t count = Sendable(most);
    for (int64_t i = 0; i < count; ++i, ++sent_) send(generator_.Make(sent_, ExpectedAt(sent_)));
  }

  // Takes the next reply. Call Settle after those that arrived together.
  void Take(const Reply& reply);
  void Settle();

  bool all_sent() const { return sent_ == quota_; }
  bool awaits_replies() const { return answered_ < sent_; }
  BenchClock::time_point next_due() const { return DueAt(sent_); }  // At a fixed rate.

 private:
  friend class Trial;

  struct Burst {
    BenchClock::time_point sent;
    int64_t end = 0;
  };
  struct Change {
    int32_t account = 0;
    Standing by;
  };

  BenchClock::time_point DueAt(int64_t step) const;
  int64_t Sendable(int64_t most);
  Expected& ExpectedAt(int64_t step) {
    return in_flight_[static_cast<size_t>(step) & (in_flight_.size() - 1)];
  }
  void Book(const Expected& expected, const Reply& reply);
  void Note(int32_t account, Amount balance, Amount held = 0);
  void Post();

  Trial& trial_;
  Generator generator_;
  int64_t number_;
  int64_t quota_;
  int64_t sent_ = 0;
  int64_t answered_ = 0;
  int64_t settled_ = 0;
  int64_t shed_ = 0;  // Commands shed since the last Settle.
  Seq last_seq_ = 0;
  std::vector<Expected> in_flight_;
  std::deque<Burst> bursts_;
  std::vector<Change> changes_;
  std::vector<Receipt> receipts_;
  Histogram latencies_;
};

class Trial {
 public:
  // `label` heads the progress line.
  Trial(const Workload& workload, const Shape& shape, std::string label);

  const Workload& workload() const { return workload_; }
  const Shape& shape() const { return shape_; }
  bool stopping() const { return stopping_.load(std::memory_order_relaxed); }
  std::deque<Lane>& lanes() { return lanes_; }

  // The sender resends after a broken connection, so a new command may be answered as a replay.
  void AllowResends() { resends_ = true; }

  void Start();
  void Finish();

  // Keeps the first failure, and lets nothing more be sent. Any thread may call it.
  void Fail(absl::Status failure);

  // Call the remaining methods only after Finish.
  const absl::Status& failure() const { return failure_; }
  int64_t answered() const { return answered_; }
  // Commands that a rate limit refused. They don't count towards the measured rate.
  int64_t shed() const { return shed_; }
  double per_second() const;
  // The CPU time of the whole machine for each command, so that it includes the kernel's threads.
  double cpu_us() const {
    return 1e6 * cpu_seconds_ / static_cast<double>(std::max<int64_t>(answered_, 1));
  }
  const Histogram& latencies() const { return latencies_; }
  const std::vector<int64_t>& each_second() const { return each_second_; }  // Whole seconds only.
  const std::vector<Standing>& changes() const { return changes_; }         // By account.
  const std::vector<Receipt>& receipts() const { return receipts_; }

 private:
  friend class Lane;

  void Count(int64_t answered, int64_t shed, BenchClock::time_point now);

  const Workload workload_;
  const Shape shape_;
  const std::string label_;
  std::deque<Lane> lanes_;
  BenchClock::time_point start_;
  double cpu_seconds_ = 0;
  bool resends_ = false;
  std::atomic<bool> stopping_ = false;

  // The lanes share the rest under this lock. Their owner reads it without one, once they have
  // ended.
  Mutex mutex_;
  absl::Status failure_;
  BenchClock::time_point end_;
  int64_t answered_ = 0;
  int64_t shed_ = 0;
  std::vector<int64_t> each_second_;
  std::vector<Standing> changes_;
  std::vector<Receipt> receipts_;
  Histogram latencies_;
};

}  // namespace hotledger

#endif  // BENCH_TRIAL_H_
