#include "engine/format/reply_codec.h"

#include <array>

#include "engine/format/codec.h"
#include "engine/format/schema.h"
#include "hotledger/batch.h"

namespace hotledger {
namespace {

struct StatusText {
  std::string_view name;
  std::string_view message;
};

constexpr std::array kStatusTexts = std::to_array<StatusText>({
    {"ok", ""},
    {"cancelled", "this key was cancelled before it was used"},
    {"unknown_hold", "no successful hold has that key"},
    {"hold_closed", "the hold was already captured or released"},
    {"hold_expired", "the hold has expired"},
    {"not_refundable", "no successful credit, deduct, transfer or capture has that key"},
    {"leg_mismatch", "\"amounts\" needs one amount for each leg of the original"},
    {"capture_exceeds", "more than was held; set \"allow_excess\" if that is meant"},
    {"refund_exceeds", "more than remains to be refunded"},
    {"unknown_account", "no such account; open it first"},
    {"version_conflict", "the account is not at the expected version"},
    {"asset_mismatch", "the two accounts hold different assets"},
    {"frozen", "the account is frozen"},
    {"limit_exceeded", "this would pass one of the account's limits"},
    {"insufficient_funds", "not enough is available"},
    {"overflow", "the balance would pass 10^18"},
    {"invalid", "the command is malformed"},
    {"key_conflict", "this key was already used for another command; \"first\" is its reply"},
    {"account_exists", "the account already exists, with another asset"},
    {"not_found", "nothing is recorded under that key"},
    {"outcome_unknown", "the command may or may not have taken effect; send it again unchanged"},
    {"unauthorized", "the token was not accepted"},
    {"unreachable", "the ledger could not be reached"},
    {"overloaded", "the ledger can't take this now; send it again later"},
    {"rate_limited", "over a rate limit; send it again later"},
    {"not_leader", "this node is not the leader"},
});
static_assert(kStatusTexts.size() == kStatusCount);

StatusText TextOf(Status status) {
  const auto code = static_cast<size_t>(status);
  return code < kStatusTexts.size() ? kStatusTexts[code] : StatusText{"unknown_status", ""};
}

}  // namespace

std::string_view StatusName(Status status) { return TextOf(status).name; }

std::string_view StatusMessage(Status status) { return TextOf(status).message; }

absl::Status FailureOf(const Reply& reply) {
  switch (reply.status) {
    case Status::kInvalid:
    case Status::kUnknownAccount:
      return absl::InvalidArgumentError(reply.message);
    case Status::kUnauthorized:
      return absl::UnauthenticatedError(reply.message);
    case Status::kOverloaded:
    case Status::kRateLimited:
      return absl::ResourceExhaustedError(reply.message);
    default:
      return absl::UnavailableError(reply.message);
  }
}

void AppendReply(std::string& out, const Reply& reply, size_t count) {
  if (count == 1) return AppendRecord(out, reply);
  std::string record;
  AppendReply(record, reply);
  for (size_t i = 0; i < count; ++i) out += record;
}

void AppendRefusal(std::string& out, Status status, std::string_view message, size_t count) {
  AppendReply(
      out,
      {.status = status, .message = std::string(message.empty() ? StatusMessage(status) : message)},
      count);
}

Reply NotLeader(const std::string& leader) {
  return {.status = Status::kNotLeader,
          .message = leader.empty() ? "this node is not the leader, and knows of none yet"
                                    : "this node is not the leader; " + leader + " is",
          .leader = leader};
}

[[gnu::flatten]] bool DecodeReply(std::string_view bytes, Reply& reply) {
  return Decode(bytes, reply);
}

Status PeekStatus(std::string_view bytes) {
  Reader reader(bytes);
  return (reader.Length() & 1) != 0 ? reader.Next<Status>() : Status::kOk;
}

Replies::Iterator& Replies::Iterator::operator++() {
  done_ = rest_.empty();
  if (done_) return *this;
  Reader records(rest_);
  if (!DecodeReply(records.Record(), reply_)) {
    reply_ = {.status = Status::kOutcomeUnknown, .message = "the ledger's reply is malformed"};
  }
  rest_ = records.rest();
  return *this;
}

}  // namespace hotledger
