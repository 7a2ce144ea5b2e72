#include "engine/format/reply_codec.h"

#include "engine/format/codec.h"
#include "engine/format/schema.h"
#include "hotledger/batch.h"

namespace hotledger {

std::string_view StatusName(Status status) { return DescribeStatus(status).name; }
std::string_view StatusMessage(Status status) { return DescribeStatus(status).message; }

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
    case Status::kHistoryGone:
      return absl::OutOfRangeError(reply.message);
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
