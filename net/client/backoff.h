// How long a client waits before it tries again.

#ifndef NET_CLIENT_BACKOFF_H_
#define NET_CLIENT_BACKOFF_H_

#include <algorithm>
#include <chrono>
#include <optional>
#include <random>

#include "hotledger/batch.h"

namespace hotledger {

inline constexpr std::chrono::milliseconds kFirstBackoff{5};
inline constexpr std::chrono::milliseconds kLongestBackoff{150};

// Returns 1 to 2 times `least`, so that clients that failed together don't all return at once.
inline std::chrono::nanoseconds Jittered(std::chrono::milliseconds least) {
  thread_local std::minstd_rand random(std::random_device{}());
  return std::chrono::duration_cast<std::chrono::nanoseconds>(
      least * std::uniform_real_distribution(1.0, 2.0)(random));
}

// Returns how long to wait before a retry, if a rate limit or overload turned away every command.
// If only some were turned away it returns nothing, because resending those would reorder them.
inline std::optional<std::chrono::milliseconds> WaitBeforeRetry(const Replies& replies) {
  using std::chrono::milliseconds;
  if (replies.size() == 0) return std::nullopt;
  int64_t longest_ms = 0;
  for (const Reply& reply : replies) {
    if (reply.status != Status::kRateLimited && reply.status != Status::kOverloaded) {
      return std::nullopt;
    }
    longest_ms = std::max(longest_ms, reply.retry_after_ms);
  }
  return std::clamp<milliseconds>(milliseconds(longest_ms), kFirstBackoff, std::chrono::hours(24));
}

}  // namespace hotledger

#endif  // NET_CLIENT_BACKOFF_H_
