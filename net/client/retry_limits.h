// A retry budget and a circuit breaker, which keep a client from adding load to a struggling
// server. Neither reads a clock.

#ifndef NET_CLIENT_RETRY_LIMITS_H_
#define NET_CLIENT_RETRY_LIMITS_H_

#include <algorithm>
#include "engine/base/mutex.h"

namespace hotledger {

// Allows a few retries at once, and beyond those only a share of the calls that succeed. So when
// nearly all are refused, retries all but stop. It is thread-safe.
class RetryBudget {
 public:
  explicit RetryBudget(double share) : share_(share), left_(share > 0 ? kMost : 0) {}

  void Earn() {
    const MutexLock lock(mutex_);
    left_ = std::min(kMost, left_ + share_);
  }

  bool Spend() {
    const MutexLock lock(mutex_);
    if (left_ < 1) return false;
    --left_;
    return true;
  }

 private:
  static constexpr double kMost = 10;

  const double share_;
  Mutex mutex_;
  double left_ ABSL_GUARDED_BY(mutex_);
};

// Opens after `limit` timeouts with no reply between them, or never if that is 0.
class Breaker {
 public:
  explicit Breaker(int limit) : limit_(limit) {}

  bool open() const { return limit_ > 0 && timeouts_ == limit_; }
  void OnTimeout() { timeouts_ = std::min(timeouts_ + 1, limit_); }
  void OnReply() { timeouts_ = 0; }

 private:
  const int limit_;
  int timeouts_ = 0;
};

}  // namespace hotledger

#endif  // NET_CLIENT_RETRY_LIMITS_H_
