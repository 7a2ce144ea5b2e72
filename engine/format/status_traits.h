// What each status is called, and what it tells its caller.

#ifndef ENGINE_FORMAT_STATUS_TRAITS_H_
#define ENGINE_FORMAT_STATUS_TRAITS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "hotledger/reply.h"

namespace hotledger {

enum class Fate : uint8_t {
  kDone,
  kRecorded,     // The write was refused, and its key is used up.
  kNotRecorded,  // The command was refused, and would be again, but no key is used up.
  kUnknown,      // It may or may not have taken effect.
  kNotRun,       // This attempt did nothing, and another may succeed.
};

struct StatusTraits {
  std::string_view name;
  Fate fate;
  // For people. Advice after a recorded refusal must say "under a new key", because the same key
  // only replays the refusal.
  std::string_view message;
};

// A status without a case here fails to compile.
constexpr StatusTraits DescribeStatus(Status status) {
  using enum Fate;
  switch (status) {
    case Status::kOk:
      return {"ok", kDone, ""};
    case Status::kCancelled:
      return {"cancelled", kRecorded, "this key was cancelled before it was used"};
    case Status::kUnknownHold:
      return {"unknown_hold", kRecorded, "no successful hold has that key"};
    case Status::kHoldClosed:
      return {"hold_closed", kRecorded, "the hold was already captured or released"};
    case Status::kHoldExpired:
      return {"hold_expired", kRecorded, "the hold has expired"};
    case Status::kNotRefundable:
      return {"not_refundable", kRecorded,
              "no successful credit, deduct, transfer or capture has that key; for a captured "
              "hold, refund the capture's key, not the hold's, under a new key"};
    case Status::kLegMismatch:
      return {"leg_mismatch", kRecorded,
              "\"amounts\" needs one amount for each leg of the original; try again under a "
              "new key"};
    case Status::kCaptureExceeds:
      return {"capture_exceeds", kRecorded,
              "more than was held; set \"allow_excess\" if that is meant, and try again under a "
              "new key"};
    case Status::kRefundExceeds:
      return {"refund_exceeds", kRecorded, "more than remains to be refunded"};
    case Status::kUnknownAccount:
      return {"unknown_account", kRecorded,
              "no such account; open it first, and send a refused write again under a new key"};
    case Status::kVersionConflict:
      return {"version_conflict", kRecorded, "the account is not at the expected version"};
    case Status::kAssetMismatch:
      return {"asset_mismatch", kRecorded, "the two accounts hold different assets"};
    case Status::kFrozen:
      return {"frozen", kRecorded, "the account is frozen"};
    case Status::kLimitExceeded:
      return {"limit_exceeded", kRecorded, "this would pass one of the account's limits"};
    case Status::kInsufficientFunds:
      return {"insufficient_funds", kRecorded, "not enough is available"};
    case Status::kOverflow:
      return {"overflow", kRecorded, "the balance would pass 10^18, or -10^18"};
    case Status::kKeyUsed:
      return {"key_used", kRecorded,
              "a command in the group has a key that is already used, so nothing in the group ran"};
    case Status::kGrantExpired:
      return {"grant_expired", kRecorded, "the grant's deadline has already passed"};
    case Status::kAssetDefined:
      return {"asset_defined", kNotRecorded,
              "the asset already has another scale, which can't change"};
    case Status::kAdopted:
      return {"adopted", kRecorded,
              "the system before this ledger has already done this key's work"};
    case Status::kTooLate:
      return {"too_late", kNotRecorded,
              "\"happened_at\" is so old that this key may have been forgotten, so the command may "
              "already have run; check the account's statement"};
    case Status::kHistoryGone:
      return {"history_gone", kNotRecorded, "this needs entries that have been discarded"};
    case Status::kInvalid:
      return {"invalid", kNotRecorded, "the command is malformed"};
    case Status::kKeyConflict:
      return {"key_conflict", kNotRecorded,
              "this key was already used for another command; \"first\" is its reply; "
              "send a different command under a new key"};
    case Status::kAccountExists:
      return {"account_exists", kNotRecorded, "the account already exists, with another asset"};
    case Status::kNotFound:
      return {"not_found", kNotRecorded, "nothing is recorded under that key"};
    case Status::kOutcomeUnknown:
      return {"outcome_unknown", kUnknown,
              "the command may or may not have taken effect; send it again unchanged"};
    case Status::kUnauthorized:
      return {"unauthorized", kNotRun, "the token was not accepted"};
    case Status::kUnreachable:
      return {"unreachable", kNotRun, "the ledger could not be reached"};
    case Status::kOverloaded:
      return {"overloaded", kNotRun, "the ledger can't take this now; send it again later"};
    case Status::kRateLimited:
      return {"rate_limited", kNotRun, "over a rate limit; send it again later"};
    case Status::kNotLeader:
      return {"not_leader", kNotRun, "this node is not the leader"};
  }
  return {"unknown_status", kUnknown, ""};  // From a newer server.
}

inline constexpr size_t kStatusCount = [] {
  size_t count = 0;
  while (DescribeStatus(static_cast<Status>(count)).name != "unknown_status") ++count;
  return count;
}();

constexpr Fate FateOf(Status status) { return DescribeStatus(status).fate; }

// Whether the attempt was turned away, so that it did nothing and used up no key.
constexpr bool DidNothing(Status status) { return FateOf(status) == Fate::kNotRun; }

// Whether the ledger has answered the command itself, so that sending it again changes nothing.
constexpr bool IsFinal(Status status) { return FateOf(status) < Fate::kUnknown; }

}  // namespace hotledger

#endif  // ENGINE_FORMAT_STATUS_TRAITS_H_
