// An accepted token while the daemon runs. A connection holds one once it has authenticated.

#ifndef NET_SERVER_ACCESS_CREDENTIAL_H_
#define NET_SERVER_ACCESS_CREDENTIAL_H_

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "engine/access/scope.h"
#include "net/server/policy/policy.h"
#include "net/server/rate_limit/throttle.h"

namespace hotledger {

// Thread-safe.
class Credential {
 public:
  // `rate` is null unless the token has a rate limit.
  Credential(TokenRecord token, std::shared_ptr<Throttle::TokenRate> rate)
      : token_(std::move(token)),
        scope_(std::make_shared<Scope>(token_.name, token_.role, token_.scope)),
        rate_(std::move(rate)),
        expires_at_(token_.expires_at.value_or(Time::max())) {}

  const std::string& name() const { return token_.name; }
  Role role() const { return token_.role; }
  const Scope& scope() const { return *scope_; }
  // Null for a token that only has a role, which then pays for no check of a scope.
  std::shared_ptr<const Scope> scope_if_narrowed() const {
    return scope_->narrowed() ? scope_ : nullptr;
  }
  Throttle::TokenRate* rate() const { return rate_.get(); }
  Throttle::TokenRate& reserve() const { return reserve_; }

  // The token, with the expiry that is now in force.
  TokenRecord record() const {
    TokenRecord now = token_;
    if (const Time end = expires_at_; end != Time::max()) now.expires_at = end;
    now.replaced = replaced_;
    return now;
  }

  // Whether the token was revoked or has expired. It reads the clock only if there is an expiry.
  bool HasEnded() const {
    const Time end = expires_at_;
    return revoked_ || (end != Time::max() && std::chrono::floor<Time::duration>(
                                                  std::chrono::system_clock::now()) >= end);
  }
  std::string_view why_ended() const {
    return revoked_ ? "the token was revoked" : "the token has expired";
  }

  // This only sets a flag, which Access::DateUses turns into a time. The flag is read first, so
  // that network threads don't fight over its cache line.
  void NoteUse() const {
    if (!used_.load(std::memory_order_relaxed)) used_.store(true, std::memory_order_relaxed);
  }

  // Counts nothing unless `status` is unauthorized or rate_limited.
  void CountRefusals(Status status, int64_t count) const {
    if (status == Status::kUnauthorized) unauthorized_ += count;
    if (status == Status::kRateLimited) rate_limited_ += count;
  }

 private:
  friend class Access;

  const TokenRecord token_;
  const std::shared_ptr<const Scope> scope_;
  const std::shared_ptr<Throttle::TokenRate> rate_;
  mutable Throttle::TokenRate reserve_{Throttle::kReserveRate};  // The throttle's mutex guards it.
  std::atomic<bool> revoked_ = false;
  // A rotation changes these two, and leaves the token's connections open.
  std::atomic<Time> expires_at_;
  std::atomic<bool> replaced_ = token_.replaced;

  mutable std::atomic<bool> used_ = false;
  mutable std::atomic<int64_t> unauthorized_ = 0;
  mutable std::atomic<int64_t> rate_limited_ = 0;
  std::optional<Time> last_used_;  // Access's mutex guards it.
};

}  // namespace hotledger

#endif  // NET_SERVER_ACCESS_CREDENTIAL_H_
