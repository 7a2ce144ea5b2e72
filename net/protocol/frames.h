// The frames of the binary protocol. docs/protocol.md specifies the protocol.
//
//   u32  length of the payload
//   u8   FrameType
//   u32  the low half of XXH3 of the payload, seeded with the type
//   ...  the payload

#ifndef NET_PROTOCOL_FRAMES_H_
#define NET_PROTOCOL_FRAMES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/format/fields.h"
#include "hotledger/reply.h"

namespace hotledger {

inline constexpr std::string_view kProtocolName = "hotledger";
inline constexpr int64_t kProtocolVersion = 1;

inline constexpr size_t kFrameHeaderBytes = 9;
inline constexpr size_t kMaxHelloBytes = 1024;
inline constexpr size_t kMaxTokenBytes = 512;
inline constexpr size_t kMaxCommandsBytes = size_t{1} << 20;
inline constexpr size_t kMaxFrameCommands = 65'536;
inline constexpr size_t kMaxRepliesBytes = size_t{1} << 30;

enum class FrameType : uint8_t {
  kHello = 1,     // The client's first frame.
  kWelcome = 2,   // The server's answer to the hello.
  kCommands = 3,  // One length-prefixed record for each command.
  kReplies = 4,   // One record for each reply, in order, however the commands were framed.
  kGoodbye = 5,   // Why the server is closing the connection.
};

struct Hello {
  std::string_view protocol = kProtocolName;
  int64_t version = kProtocolVersion;
  std::string_view token{};
  bool paced = false;         // Commands over a rate limit wait in order, instead of being refused.
  bool standby = false;       // A standby may answer reads.
  bool only_standby = false;  // Any other node says goodbye, so that the client can try the next.
};
BOOST_DESCRIBE_STRUCT(Hello, (), (protocol, version, token, paced, standby, only_standby))

struct Welcome {
  int64_t version = kProtocolVersion;
};
BOOST_DESCRIBE_STRUCT(Welcome, (), (version))

struct Goodbye {
  Status status = Status::kOk;
  std::string_view message{};
};
BOOST_DESCRIBE_STRUCT(Goodbye, (), (status, message))

struct Frame {
  FrameType type;
  std::string_view payload;
};

void AppendFrame(std::string& out, FrameType type, std::string_view payload);

// Removes the first frame from `input` and returns it, or returns nothing if it is incomplete.
// Fails as soon as it can tell that the frame is too long or damaged. The payload views the input.
absl::StatusOr<std::optional<Frame>> TakeFrame(std::string_view& input, size_t max_payload_bytes);

struct Address {
  std::string Text() const;

  std::string host;
  uint16_t port = 0;
};

// Parses HOST:PORT. An IPv6 host goes in brackets, as in [::1]:7411.
absl::StatusOr<Address> ParseAddress(std::string_view text);

}  // namespace hotledger

#endif  // NET_PROTOCOL_FRAMES_H_
