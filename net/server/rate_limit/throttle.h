// Enforces the rate limits across all connections, and shares out fairly what they allow.
//
// The global rate is a token bucket that holds twice the burst. A command may not draw the bucket
// below a floor, which is higher the larger the share of recent traffic that its account and its
// connection have had. Under overload the level sinks until it stops the heaviest senders, and a
// sender that asks for less than they get is never refused. In the same way, the cap on commands in
// flight keeps its last places for light senders.
//
// A flood takes all of its account's rate, which would lock out whoever comes to look at that
// account or to freeze it. So each token has a small reserve, for commands that ask for it and move
// no money.

#ifndef NET_SERVER_RATE_LIMIT_THROTTLE_H_
#define NET_SERVER_RATE_LIMIT_THROTTLE_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/access/scope.h"
#include "engine/base/mutex.h"
#include "engine/sequencer/job.h"
#include "net/server/policy/policy.h"

namespace hotledger {

// What is to become of one command.
struct Verdict {
  enum class Cause : uint8_t {
    kAdmitted,
    kRole,
    kScope,
    kBarred,  // An earlier command of a paced connection was unauthorized.
    kTokenEnded,
    kTokenRate,
    kAccountRate,
    kRate,
    kInFlight
  };

  bool operator==(const Verdict&) const = default;

  Cause cause = Cause::kAdmitted;
  int32_t retry_after_ms = 0;
  Denial denial = Denial::kNone;  // With kScope.
};

// Thread-safe. It reads no clock.
class Throttle {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr int64_t kReserveRate = 20;

  // A token's own rate limit, or its reserve. All its connections share it. Only Admit touches
  // `due_s`.
  struct TokenRate {
    int64_t rate = kNoLimit;
    double due_s = 0;  // When the token's admitted commands will be paid off at its rate.
  };

  // One connection's commands in flight and recent usage.
  struct Sender {
    int64_t in_flight = 0;
    uint64_t used = 0;
    int64_t period = 0;
    TokenRate* token_rate = nullptr;  // Null if its token has no rate limit.
    TokenRate* reserve = nullptr;     // Null unless the commands ask for their token's reserve.
  };

  explicit Throttle(const Hasher& hasher) : hasher_(hasher), outside_(hasher.OfAccount(kOutside)) {}

  void Set(const FlowRules& rules);

  bool has_rules() const { return has_rules_.load(std::memory_order_relaxed); }
  int64_t in_flight() const { return in_flight_.load(std::memory_order_relaxed); }

  // Judges those of `requests` that are still admitted in `verdicts`, and counts what it admits as
  // in flight. With `stop_at_refusal` it looks no further than the first that it refuses. Returns
  // where it stopped.
  size_t Admit(const Job& job, std::span<const Request> requests, std::span<Verdict> verdicts,
               Sender& sender, Clock::time_point now, bool stop_at_refusal);

  // Counts commands that skip Admit as in flight. A negative `count` takes answered commands off.
  void CountInFlight(Sender& sender, int64_t count) {
    sender.in_flight += count;
    in_flight_.fetch_add(count, std::memory_order_relaxed);
  }

 private:
  struct Pace {
    // For how much longer a command has to wait, given when those before it are paid off.
    double EarlyBy(double due_s, double now_s) const { return due_s - slack_s - now_s; }
    void Charge(double& due_s, double now_s) const { due_s = std::max(due_s, now_s) + interval_s; }

    double interval_s = 0;  // 0 for no limit.
    double slack_s = 0;     // How far ahead of its pace an account or a token may run.
  };

  // One account's recent usage, kept in a set-associative cache of fixed size. A new account evicts
  // the least used of its set, whose usage is forgotten. So with too many active accounts, the
  // limit errs towards admitting.
  struct Usage {
    uint32_t tag = 0;
    uint32_t used = 0;  // Commands admitted recently. It halves every period.
    double due_s = 0;   // When the account's admitted commands will be paid off at its rate.
  };
  struct alignas(64) UsageSet {
    std::array<Usage, 4> ways;
  };
  struct Payer {
    Usage* usage = nullptr;
    Pace pace;
  };

  static Pace PaceOf(int64_t rate);
  void PassTime(Clock::time_point now, Sender& sender) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  UsageSet& SetOf(uint64_t hash) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return usage_[hash & (usage_.size() - 1)];
  }
  Payer PayerOf(uint64_t hash) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void FindPayers(const Job& job, const Request& request) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Verdict Judge(const Sender& sender, int64_t admitted) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool AdmitFromReserve(const Request& request, const Sender& sender, int64_t admitted)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Hasher hasher_;
  const uint64_t outside_;
  std::atomic<bool> has_rules_ = false;
  std::atomic<int64_t> in_flight_ = 0;

  Mutex mutex_;
  double rate_ ABSL_GUARDED_BY(mutex_) = 0;  // 0 for no limit.
  double burst_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t max_in_flight_ ABSL_GUARDED_BY(mutex_) = kNoLimit;
  Pace usual_pace_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<uint64_t, Pace> own_paces_ ABSL_GUARDED_BY(mutex_);

  double now_s_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t period_ ABSL_GUARDED_BY(mutex_) = 0;
  double level_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t used_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<UsageSet> usage_ ABSL_GUARDED_BY(mutex_);
  std::vector<Payer> payers_ ABSL_GUARDED_BY(mutex_);  // The accounts that pay the current command.
};

}  // namespace hotledger

#endif  // NET_SERVER_RATE_LIMIT_THROTTLE_H_
