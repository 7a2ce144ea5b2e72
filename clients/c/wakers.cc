#include "clients/c/wakers.h"

#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <chrono>
#include <climits>
#include <utility>

namespace hotledger {

// std::atomic::wait has no timeout, and a condition variable wakes its threads into a contended
// mutex.
void Sleepers::Await(Flag& flag, int wait_ms) {
  using std::chrono::steady_clock;
  if (wait_ms == 0 || flag.is_set()) return;
  const auto deadline = steady_clock::now() + std::chrono::milliseconds(wait_ms);
  const int64_t ns = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
  const timespec until{ns / 1'000'000'000, ns % 1'000'000'000};
  do {
    const size_t place = round_ % futexes_.size();
    const uint32_t before = futexes_[place];
    uint32_t state = flag.state_;
    if (state == Flag::kSet || !flag.state_.compare_exchange_strong(state, 1U << place)) return;
    syscall(SYS_futex, &futexes_[place], FUTEX_WAIT_BITSET_PRIVATE, before,
            wait_ms < 0 ? nullptr : &until, nullptr, FUTEX_BITSET_MATCH_ANY);
  } while (!flag.is_set() && (wait_ms < 0 || steady_clock::now() < deadline));
}

void Sleepers::Set(Flag& flag) { due_ |= flag.state_.exchange(Flag::kSet); }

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
  items.clear();
  const MutexLock lock(mutex_);
  eventfd_t count = 0;
  if (!closed_) eventfd_read(fd_, &count);
  items.swap(items_);
  return !closed_;
}

}  // namespace hotledger
