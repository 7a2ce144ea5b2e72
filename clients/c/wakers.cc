#include "clients/c/wakers.h"

#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <climits>
#include <iterator>
#include <thread>
#include <utility>

namespace hotledger {

Sleepers::Deadline Sleepers::DeadlineIn(int wait_ms) {
  return wait_ms < 0 ? Deadline::max()
                     : std::chrono::steady_clock::now() + std::chrono::milliseconds(wait_ms);
}

// A crowd of callers can keep the cores busy until the reply has come, and yielding to them costs
// less than going to sleep and being woken.
void Sleepers::TakeTurns(const Flag& flag) const {
  constexpr int kCrowd = 64;
  constexpr int kMostTurns = 4;
  for (int turn = 0; turn < kMostTurns && waiting_ >= kCrowd && !flag.is_set(); ++turn)
    std::this_thread::yield();
}

void Sleepers::Await(Flag& flag, Deadline deadline) {
  if (uint32_t idle = 0; !flag.state_.compare_exchange_strong(idle, Flag::kAwake)) return;
  ++waiting_;
  TakeTurns(flag);
  Sleep(flag, deadline);
  uint32_t state = flag.state_;
  const bool gave_up = state != Flag::kSet && flag.state_.compare_exchange_strong(state, 0);
  const bool was_last = !gave_up && --ready_ == kBacklog;
  --waiting_;
  if (was_last) backlog_ended_();
}

// std::atomic::wait has no timeout, and a condition variable wakes its threads into a contended
// mutex.
void Sleepers::Sleep(Flag& flag, Deadline deadline) {
  const int64_t ns = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
  const timespec until{ns / 1'000'000'000, ns % 1'000'000'000};
  while (!flag.is_set() && std::chrono::steady_clock::now() < deadline) {
    const size_t place = round_ % futexes_.size();
    const uint32_t before = futexes_[place];
    uint32_t state = flag.state_;
    if (state == Flag::kSet || !flag.state_.compare_exchange_strong(state, 1U << place)) return;
    syscall(SYS_futex, &futexes_[place], FUTEX_WAIT_BITSET_PRIVATE, before,
            deadline == Deadline::max() ? nullptr : &until, nullptr, FUTEX_BITSET_MATCH_ANY);
  }
}

void Sleepers::Set(Flag& flag) {
  const uint32_t before = flag.state_.exchange(Flag::kSet);
  if (before != 0) ++ready_;
  if (before != 0 && before != Flag::kAwake) due_ |= before;
}

void Sleepers::Wake() {
  ++round_;
  for (uint32_t due = due_.exchange(0); due != 0; due &= due - 1) {
    std::atomic<uint32_t>& futex = futexes_[static_cast<size_t>(std::countr_zero(due))];
    ++futex;
    syscall(SYS_futex, &futex, FUTEX_WAKE_PRIVATE, INT_MAX);
  }
}

Completions::Completions() : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

Completions::~Completions() {
  if (fd_ >= 0) close(fd_);
}

void Completions::Add(Item item) {
  const MutexLock lock(mutex_);
  if (items_.empty()) due_ = true;
  items_.push_back(std::move(item));
}

void Completions::Wake() {
  if (due_.exchange(false)) eventfd_write(fd_, 1);
}

void Completions::Close() {
  const MutexLock lock(mutex_);
  closed_ = true;
  eventfd_write(fd_, 1);
}

bool Completions::Take(std::vector<Item>& items) {
  // The first callers can go on while the replies of the others are turned into JSON.
  constexpr size_t kMostAtOnce = 64;
  items.clear();
  const MutexLock lock(mutex_);
  const auto end = items_.begin() + static_cast<ptrdiff_t>(std::min(items_.size(), kMostAtOnce));
  std::move(items_.begin(), end, std::back_inserter(items));
  items_.erase(items_.begin(), end);
  eventfd_t count = 0;
  if (items_.empty() && !closed_) eventfd_read(fd_, &count);
  return !closed_;
}

}  // namespace hotledger
