#include "net/protocol/frames.h"

#include <fmt/core.h>

#include <charconv>

#include "engine/format/codec.h"
#include "engine/format/hash.h"

namespace hotledger {
namespace {

uint32_t FrameChecksum(FrameType type, std::string_view payload) {
  return static_cast<uint32_t>(Hash(payload, static_cast<uint64_t>(type)));
}

}  // namespace

void AppendFrame(std::string& out, FrameType type, std::string_view payload) {
  out.reserve(out.size() + kFrameHeaderBytes + payload.size());
  out += BytesOf(static_cast<uint32_t>(payload.size()));
  out += BytesOf(type);
  out += BytesOf(FrameChecksum(type, payload));
  out += payload;
}

absl::StatusOr<std::optional<Frame>> TakeFrame(std::string_view& input, size_t max_payload_bytes) {
  if (input.size() < sizeof(uint32_t)) return std::nullopt;
  const size_t length = LoadFixed<uint32_t>(input.data());
  if (length > max_payload_bytes) {
    return absl::InvalidArgumentError(fmt::format(
        "a frame claims {} bytes, but the limit here is {}; is this the hotledger binary protocol?",
        length, max_payload_bytes));
  }
  if (input.size() < kFrameHeaderBytes + length) return std::nullopt;
  const Frame frame{LoadFixed<FrameType>(&input[4]), input.substr(kFrameHeaderBytes, length)};
  if (LoadFixed<uint32_t>(&input[5]) != FrameChecksum(frame.type, frame.payload)) {
    return absl::InvalidArgumentError("a frame fails its checksum");
  }
  input.remove_prefix(kFrameHeaderBytes + length);
  return frame;
}

std::string Address::Text() const {
  return fmt::format("{}:{}", host.find(':') == std::string::npos ? host : '[' + host + ']', port);
}

absl::StatusOr<Address> ParseAddress(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const std::string_view port = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  Address address{.host = std::string(host)};
  const auto [end, error] = std::from_chars(port.begin(), port.end(), address.port);
  if (host.empty() || host.find('/') != std::string_view::npos || error != std::errc() ||
      end != port.end()) {
    return absl::InvalidArgumentError(
        fmt::format("\"{}\" is not an address; write HOST:PORT, such as 127.0.0.1:7411", text));
  }
  return address;
}

}  // namespace hotledger
