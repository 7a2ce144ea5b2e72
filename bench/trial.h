// One timed run: its lanes of traffic, their latencies, and what their replies say the books hold.

#ifndef BENCH_TRIAL_H_
#define BENCH_TRIAL_H_

#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "bench/workload.h"

namespace hotledger {

using BenchClock = std::chrono::steady_clock;

struct Shape {
  int64_t connections = 4;
  int64_t depth = 2048;
  int64_t count = 5'000'000;
  double seconds = 0;  // If not 0, nothing is sent after this long.
};

// Counts durations to within about 3%.
class Latencies {
 public:
  void Add(BenchClock::duration latency, int64_t count);
  void Add(const Latencies& other);
  int64_t count() const;
  double PercentileUs(double percent) const;

 private:
  static constexpr int kFineBits = 5;
  std::array<int64_t, 64 << kFineBits> counts_{};
};

struct Position {
  bool operator==(const Position&) const = default;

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

// One connection's traffic. For one thread at a time.
class Lane {
 public:
  Lane(Trial& trial, int64_t number);

  // Calls `send` with each command that may go now.
  template <class Send>
  void Fill(Send send) {
    const int64_t count = Sendable();
    for (int64_t i = 0; i < count; ++i, ++sent_) send(generator_.Make(sent_, ExpectedAt(sent_)));
  }

  // Takes the next reply. Call Settle after those that arrived together.
  void Take(const Reply& reply);
  void Settle();

  bool done() const { return answered_ == quota_; }

 private:
  friend class Trial;

  struct Burst {
    BenchClock::time_point sent;
    int64_t end = 0;
  };
  struct Change {
    int32_t account = 0;
    Position by;
  };

  int64_t Sendable();
  Expected& ExpectedAt(int64_t step) {
    return in_flight_[static_cast<size_t>(step) & (in_flight_.size() - 1)];
  }
  void Book(const Expected& expected, const std::vector<Amount>& amounts);
  void Note(int32_t account, Amount balance, Amount held = 0);
  void Post();

  Trial& trial_;
  Generator generator_;
  int64_t quota_;
  int64_t sent_ = 0;
  int64_t answered_ = 0;
  int64_t settled_ = 0;
  Seq last_seq_ = 0;
  std::vector<Expected> in_flight_;
  std::deque<Burst> bursts_;
  std::vector<Change> changes_;
  std::vector<Receipt> receipts_;
  Latencies latencies_;
};

class Trial {
 public:
  // `label` heads the progress line.
  Trial(const Workload& workload, const Shape& shape, std::string label);

  const Workload& workload() const { return workload_; }
  std::deque<Lane>& lanes() { return lanes_; }

  void Start() { start_ = BenchClock::now(); }
  void Finish();

  // Keeps the first failure, and lets nothing more be sent. For any thread.
  void Fail(absl::Status failure);

  // The rest is for after Finish.
  const absl::Status& failure() const { return failure_; }
  int64_t answered() const { return answered_; }
  double per_second() const;
  const Latencies& latencies() const { return latencies_; }
  const std::vector<int64_t>& each_second() const { return each_second_; }  // Whole seconds only.
  const std::vector<Position>& changes() const { return changes_; }         // By account.
  const std::vector<Receipt>& receipts() const { return receipts_; }

 private:
  friend class Lane;

  void Count(int64_t answered, BenchClock::time_point now);

  const Workload workload_;
  const Shape shape_;
  const std::string label_;
  std::deque<Lane> lanes_;
  BenchClock::time_point start_;
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;
  absl::Status failure_;
  BenchClock::time_point end_;
  int64_t answered_ = 0;
  std::vector<int64_t> each_second_;
  std::vector<Position> changes_;
  std::vector<Receipt> receipts_;
  Latencies latencies_;
};

}  // namespace hotledger

#endif  // BENCH_TRIAL_H_
