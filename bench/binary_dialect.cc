#include <fmt/core.h>

#include <utility>

#include "bench/dialects.h"
#include "engine/base/check.h"
#include "engine/format/codec.h"
#include "engine/format/reply_codec.h"
#include "hotledger/batch.h"
#include "net/protocol/frames.h"

namespace hotledger {
namespace {

class BinaryDialect final : public Dialect {
 public:
  explicit BinaryDialect(std::string token) : token_(std::move(token)) {}

  std::string Greeting() override {
    std::string hello;
    AppendFrame(hello, FrameType::kHello, Encode(Hello{.token = token_}));
    return hello;
  }

  absl::StatusOr<bool> TakeWelcome(std::string_view& input) override {
    ASSIGN_OR_RETURN(const std::optional<Frame> frame, Take(input, FrameType::kWelcome));
    return frame.has_value();
  }

  void AppendCommands(Lane& lane, std::string& out) override {
    Batch batch;
    const auto flush = [&] {
      if (!batch.empty()) AppendFrame(out, FrameType::kCommands, std::exchange(batch, {}).bytes());
    };
    lane.Fill([&](const Command& command) {
      batch.Add(command);
      if (batch.bytes().size() >= kMaxCommandsBytes / 2) flush();
    });
    flush();
  }

  absl::Status TakeReplies(std::string_view& input, Lane& lane) override {
    while (true) {
      ASSIGN_OR_RETURN(const std::optional<Frame> frame, Take(input, FrameType::kReplies));
      if (!frame) return absl::OkStatus();
      for (Reader records(frame->payload); !records.empty(); lane.Take(reply_)) {
        if (!DecodeReply(records.Record(), reply_))
          return absl::InternalError("a reply is malformed");
      }
    }
  }

 private:
  static absl::StatusOr<std::optional<Frame>> Take(std::string_view& input, FrameType wanted) {
    ASSIGN_OR_RETURN(const std::optional<Frame> frame, TakeFrame(input, kMaxRepliesBytes));
    if (!frame || frame->type == wanted) return frame;
    Goodbye goodbye;
    Decode(frame->payload, goodbye);
    return absl::UnavailableError(fmt::format("the server hung up: {}", goodbye.message));
  }

  std::string token_;
  Reply reply_;
};

}  // namespace

std::unique_ptr<Dialect> NewBinaryDialect(const std::string& token) {
  return std::make_unique<BinaryDialect>(token);
}

}  // namespace hotledger
