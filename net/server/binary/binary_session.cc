#include "net/server/binary/binary_session.h"

#include <fmt/core.h>

#include <utility>

#include "engine/format/codec.h"
#include "engine/format/reply_codec.h"

namespace hotledger {
namespace {

absl::Status CheckCommands(const Frame& frame) {
  if (frame.type != FrameType::kCommands) {
    return absl::InvalidArgumentError("only frames of commands may follow the hello");
  }
  Reader records(frame.payload);
  for (size_t count = 0; !records.empty(); ++count) {
    if (count == kMaxFrameCommands) {
      return absl::InvalidArgumentError(
          fmt::format("a frame may hold at most {} commands", kMaxFrameCommands));
    }
    records.Record();
  }
  return records.ok() ? absl::OkStatus()
                      : absl::InvalidArgumentError("a command's length overruns its frame");
}

}  // namespace

void BinarySession::Receive(std::string_view& input, Link& link) {
  std::string commands;
  absl::Status status;
  while (commands.size() < kJobBytes) {
    const auto frame = TakeFrame(input, welcomed_ ? kMaxCommandsBytes : kMaxHelloBytes);
    status = frame.status();
    if (!status.ok() || !frame->has_value()) break;
    if (!welcomed_) return Greet(**frame, link);
    status = CheckCommands(**frame);
    if (!status.ok()) break;
    commands += (*frame)->payload;
  }
  if (!commands.empty()) link.Submit(std::move(commands));
  if (!status.ok()) link.Finish(Status::kInvalid, std::string(status.message()));
}

void BinarySession::Greet(const Frame& frame, Link& link) {
  // A newer client's hello may have more fields. It must still get the error about versions.
  Hello hello;
  const bool whole = Decode(frame.payload, hello);
  if (frame.type != FrameType::kHello || hello.protocol != kProtocolName ||
      (!whole && hello.version == kProtocolVersion)) {
    return link.Finish(Status::kInvalid, "the first frame must be a hello");
  }
  if (hello.version != kProtocolVersion) {
    return link.Finish(Status::kInvalid,
                       fmt::format("this server speaks protocol version {}, not {}",
                                   kProtocolVersion, hello.version));
  }
  if (!link.LogIn(hello.token)) {
    return link.Finish(Status::kUnauthorized, std::string(StatusMessage(Status::kUnauthorized)));
  }
  if (hello.only_standby && !link.is_ready_standby()) {
    return link.Finish(Status::kUnreachable, "this node is not a standby that has caught up");
  }
  welcomed_ = true;
  link.AllowStandby(hello.standby || hello.only_standby);
  if (hello.paced) link.Pace();
  AppendFrame(link.output(), FrameType::kWelcome, Encode(Welcome{}));
}

void BinarySession::Reply(std::string_view replies, Link& link) {
  AppendFrame(link.output(), FrameType::kReplies, replies);
}

void BinarySession::SayGoodbye(Status status, std::string_view message, Link& link) {
  AppendFrame(link.output(), FrameType::kGoodbye, Encode(Goodbye{status, message}));
}

}  // namespace hotledger
