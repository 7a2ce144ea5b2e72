#ifndef TESTS_SUPPORT_RAW_SOCKET_H_
#define TESTS_SUPPORT_RAW_SOCKET_H_

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "engine/base/check.h"
#include "engine/format/codec.h"
#include "hotledger/batch.h"
#include "net/protocol/frames.h"

namespace hotledger {

inline std::string FrameOf(FrameType type, std::string_view payload) {
  std::string bytes;
  AppendFrame(bytes, type, payload);
  return bytes;
}

inline std::string HelloFrame(std::string_view token) {
  return FrameOf(FrameType::kHello, Encode(Hello{.token = token}));
}

inline std::string CommandsFrame(const Batch& batch) {
  return FrameOf(FrameType::kCommands, batch.bytes());
}

// A loopback socket that does only what a test tells it to.
class RawSocket {
 public:
  // Connects to `address`, which is on loopback and in numbers.
  explicit RawSocket(const std::string& address) {
    const Address parsed = ParseAddress(address).value();
    sockaddr_in to = Loopback(parsed.port);
    INVARIANT(parsed.host.starts_with("127.") &&
              inet_pton(AF_INET, parsed.host.c_str(), &to.sin_addr) == 1);
    INVARIANT(connect(socket_, reinterpret_cast<sockaddr*>(&to), sizeof to) == 0);
    const int on = 1;
    const timeval patience{30, 0};
    setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  }

  // Takes a free port. Connections to it are refused, or if it `listens` are left unanswered.
  RawSocket(bool listens, std::string& address) {
    sockaddr_in own = Loopback(0);
    socklen_t size = sizeof own;
    auto* generic = reinterpret_cast<sockaddr*>(&own);
    INVARIANT(bind(socket_, generic, size) == 0 && getsockname(socket_, generic, &size) == 0);
    INVARIANT(!listens || listen(socket_, 8) == 0);
    address = "127.0.0.1:" + std::to_string(ntohs(own.sin_port));
  }

  RawSocket(const RawSocket&) = delete;
  RawSocket& operator=(const RawSocket&) = delete;
  ~RawSocket() { close(socket_); }

  // Waits for the next connection to a socket that listens.
  std::unique_ptr<RawSocket> Accept() const {
    const timeval patience{30, 0};  // The new socket inherits this.
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const int accepted = accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC);
    INVARIANT(accepted >= 0);
    return std::unique_ptr<RawSocket>(new RawSocket(accepted));
  }

  bool Send(std::string_view bytes) const {
    return send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
  }

  // Sends what fits now, and returns how much that was, or -1.
  ssize_t Offer(std::string_view bytes) const {
    return send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  }

  void EndSending() const { shutdown(socket_, SHUT_WR); }

  void ResetOnClose() const {
    const linger abruptly{1, 0};
    setsockopt(socket_, SOL_SOCKET, SO_LINGER, &abruptly, sizeof abruptly);
  }

  // Whether the peer has closed, without reading anything.
  bool closed() const {
    tcp_info info{};
    socklen_t size = sizeof info;
    getsockopt(socket_, IPPROTO_TCP, TCP_INFO, &info, &size);
    return info.tcpi_state != TCP_ESTABLISHED;
  }

  // Valid until the next call. Empty once the peer has closed.
  std::optional<Frame> Receive() {
    input_.erase(0, std::exchange(used_, 0));
    while (true) {
      std::string_view rest = input_;
      if (const auto frame = TakeFrame(rest, kMaxRepliesBytes).value()) {
        used_ = input_.size() - rest.size();
        return frame;
      }
      if (!ReadMore()) return std::nullopt;
    }
  }

  // All that comes until the peer closes, or up to and with `end` if that is not empty.
  std::string Text(std::string_view end = "") {
    while ((end.empty() || input_.find(end) == std::string::npos) && ReadMore()) {
    }
    const size_t found = end.empty() ? std::string::npos : input_.find(end);
    std::string text = input_.substr(0, found == std::string::npos ? found : found + end.size());
    input_.erase(0, text.size());
    return text;
  }

  // Up to `count` replies, or until the server says goodbye, which is given as one more.
  std::vector<Reply> Replies(size_t count = SIZE_MAX) {
    std::vector<Reply> replies;
    for (std::optional<Frame> frame; replies.size() < count && (frame = Receive());) {
      Goodbye goodbye;
      if (frame->type == FrameType::kGoodbye && Decode(frame->payload, goodbye)) {
        replies.push_back({.status = goodbye.status, .message = std::string(goodbye.message)});
      } else if (frame->type == FrameType::kReplies) {
        for (const Reply& reply : hotledger::Replies(std::string(frame->payload), 0))
          replies.push_back(reply);
      }
    }
    return replies;
  }

 private:
  explicit RawSocket(int accepted) : socket_(accepted) {}

  bool ReadMore() {
    std::array<char, 65536> piece;  // NOLINT(*-member-init)
    const ssize_t size = recv(socket_, piece.data(), piece.size(), 0);
    if (size > 0) input_.append(piece.data(), static_cast<size_t>(size));
    return size > 0;
  }

  static sockaddr_in Loopback(uint16_t port) {
    return {.sin_family = AF_INET,
            .sin_port = htons(port),
            .sin_addr = {htonl(INADDR_LOOPBACK)},
            .sin_zero = {}};
  }

  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string input_;
  size_t used_ = 0;
};

// All that the server sends to a client that sends `bytes` and no more.
inline std::string Exchange(const std::string& address, std::string_view bytes) {
  RawSocket socket(address);
  socket.Send(bytes);
  socket.EndSending();
  return socket.Text();
}

}  // namespace hotledger

#endif  // TESTS_SUPPORT_RAW_SOCKET_H_
