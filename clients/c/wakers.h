// Two ways to hand replies to their callers. Each wakes all the callers of a frame with one system
// call. One for each would cost more than the rest of a call, and each thread that it woke would
// interrupt the waking of the others.

#ifndef CLIENTS_C_WAKERS_H_
#define CLIENTS_C_WAKERS_H_

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <utility>
#include <vector>

#include "engine/base/mutex.h"
#include "hotledger/batch.h"

namespace hotledger {

// Threads that block. Those that go to sleep between two frames sleep on the same futex, because
// their calls are sent, and answered, together.
class Sleepers {
 public:
  class Flag {
   public:
    bool is_set() const { return state_ == kSet; }

   private:
    friend Sleepers;
    static constexpr uint32_t kSet = UINT32_MAX;
    static constexpr uint32_t kAwake = 1U << 31;

    // Until it is set: 0 if no thread waits for it, or else kAwake or the bit of its futex.
    std::atomic<uint32_t> state_ = 0;
  };

  // `backlog_ended` runs on the thread that makes Backlogged false.
  explicit Sleepers(std::function<void()> backlog_ended)
      : backlog_ended_(std::move(backlog_ended)) {}

  // Whether many threads, counting `answered` more, have their replies but have yet to run.
  bool Backlogged(size_t answered) const {
    return waiting_ > kBacklog && ready_ + static_cast<int64_t>(answered) > kBacklog;
  }

  using Deadline = std::chrono::steady_clock::time_point;
  static Deadline DeadlineIn(int wait_ms);  // A negative time means none.

  // Waits until `flag` is set, or until the deadline.
  void Await(Flag& flag, Deadline deadline);

  // Its sleeper goes on after the next Wake.
  void Set(Flag& flag);
  void Wake();

 private:
  // This many take about as long to run as a frame does to come back.
  static constexpr int kBacklog = 96;

  void TakeTurns(const Flag& flag) const;
  void Sleep(Flag& flag, Deadline deadline);

  const std::function<void()> backlog_ended_;
  std::array<std::atomic<uint32_t>, 16> futexes_{};
  std::atomic<int> waiting_ = 0;
  std::atomic<int> ready_ = 0;  // Those of them whose flags are set.
  std::atomic<uint32_t> round_ = 0;
  std::atomic<uint32_t> due_ = 0;  // A bit for each futex.
};

// How a request's replies are written. An array that is malformed or too long as a whole gets an
// array of one refusal.
enum class Shape : uint8_t { kSingle, kArray, kRefusedArray };

// An event loop, which polls a descriptor.
class Completions {
 public:
  struct Item {
    uint64_t id = 0;
    Shape shape = Shape::kSingle;
    Replies replies;
  };

  Completions();
  Completions(const Completions&) = delete;
  Completions& operator=(const Completions&) = delete;
  ~Completions();

  // Negative if the process has no descriptor left.
  int fd() const { return fd_; }

  // The descriptor becomes readable at the next Wake.
  void Add(Item item);
  void Wake();

  // Says that nothing more will be added.
  void Close();

  // Replaces `items` with the oldest that were added. Returns false if no more will come.
  bool Take(std::vector<Item>& items);

 private:
  const int fd_;
  std::atomic<bool> due_ = false;
  Mutex mutex_;
  std::deque<Item> items_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace hotledger

#endif  // CLIENTS_C_WAKERS_H_
