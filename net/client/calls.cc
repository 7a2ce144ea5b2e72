#include "net/client/calls.h"

#include <fmt/core.h>

#include <utility>

#include "engine/base/check.h"
#include "engine/format/codec.h"
#include "engine/format/reply_codec.h"
#include "net/protocol/frames.h"

namespace hotledger {
namespace {

// No command is under three bytes, so a frame of this size is within every limit.
constexpr size_t kFrameBytes = 3 * kMaxFrameCommands;

}  // namespace

void Calls::Add(Call call) {
  calls_.push_back(std::move(call));
  FinishAnswered();  // An empty one needs no reply.
}

void Calls::AppendNextFrame(std::string& out) {
  payload_.clear();
  for (; next_call_ < calls_.size(); ++next_call_, next_byte_ = 0) {
    Call& call = calls_[next_call_];
    const std::string_view rest = std::string_view(call.commands).substr(next_byte_);
    size_t size = rest.size();
    if (payload_.size() + size > kFrameBytes) {
      Reader records(rest);
      for (size = 0; payload_.size() + rest.size() - records.rest().size() <= kFrameBytes;
           records.Record()) {
        size = rest.size() - records.rest().size();
      }
    }
    call.sent = call.sent || size > 0;
    payload_ += rest.substr(0, size);
    next_byte_ += size;
    if (size < rest.size()) break;
  }
  if (!payload_.empty()) AppendFrame(out, FrameType::kCommands, payload_);
}

absl::Status Calls::Receive(std::string_view replies) {
  for (Reader records(replies); !records.empty(); FinishAnswered()) {
    if (calls_.empty() || !calls_.front().sent) {
      return absl::InternalError("the server sent a reply to nothing");
    }
    Call& call = calls_.front();
    // Consecutive final replies are copied in one piece.
    const std::string_view start = records.rest();
    size_t size = 0;
    std::optional<std::string_view> other;
    while (call.answered < call.count && !records.empty() && !other) {
      const std::string_view record = records.Record();
      if (records.ok() && IsFinal(PeekOutcome(record).status)) {
        size = start.size() - records.rest().size();
        ++call.answered;
      } else {
        other = record;
      }
    }
    call.replies += start.substr(0, size);
    if (other) RETURN_IF_ERROR(TakeReply(call, *other));
  }
  return absl::OkStatus();
}

// Handles a reply that is not final, such as kOverloaded or kNotLeader.
absl::Status Calls::TakeReply(Call& call, std::string_view record) {
  Reply reply;
  if (!DecodeReply(record, reply))
    return absl::UnavailableError("the server sent a malformed reply");
  if (reply.status == Status::kOutcomeUnknown) return absl::UnavailableError(reply.message);
  if (reply.status == Status::kNotLeader) {
    // After such a reply, a node runs no later command from the same connection.
    for (Call& later : calls_) later.sent = false;
    redirect_ = reply.leader;
    return absl::UnavailableError(reply.message);
  }
  if (call.in_doubt) {
    reply.message = fmt::format("{}: its resend got {}", StatusMessage(Status::kOutcomeUnknown),
                                StatusName(reply.status));
    reply.status = Status::kOutcomeUnknown;
  }
  AppendReply(call.replies, reply);
  call.all_final = false;
  ++call.answered;
  return absl::OkStatus();
}

void Calls::Rewind() {
  next_call_ = 0;
  next_byte_ = 0;
  for (Call& call : calls_) call.in_doubt = std::exchange(call.sent, false) || call.in_doubt;
  if (calls_.empty()) return;
  const Call& first = calls_.front();
  Reader records(first.commands);
  for (size_t i = 0; i < first.answered; ++i) records.Record();
  next_byte_ = first.commands.size() - records.rest().size();
}

void Calls::FailAll(Status unsent, std::string_view why) {
  for (Call& call : calls_) {
    const Status status = call.sent || call.in_doubt ? Status::kOutcomeUnknown : unsent;
    AppendRefusal(call.replies, status, fmt::format("{}: {}", StatusMessage(status), why),
                  call.count - call.answered);
    call.answered = call.count;
    call.all_final = false;
  }
  FinishAnswered();
}

void Calls::FinishAnswered() {
  while (!calls_.empty() && calls_.front().answered == calls_.front().count) {
    Call call = std::move(calls_.front());
    calls_.pop_front();
    if (next_call_ > 0) {
      --next_call_;
    } else {
      next_byte_ = 0;
    }
    end_(call);
  }
}

}  // namespace hotledger
