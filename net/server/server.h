// Accepts connections for all three protocols, and spreads them over the network threads.

#ifndef NET_SERVER_SERVER_H_
#define NET_SERVER_SERVER_H_

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "net/protocol/frames.h"
#include "net/protocol/tls.h"
#include "net/server/session.h"

namespace hotledger {

class Service;

// docs/operations.md lists these limits for users.
struct ServerLimits {
  size_t connections = 16'384;

  // The server stops reading a connection that has this many bytes of unanswered commands, and
  // stops running its commands while it has this many bytes of unsent replies.
  size_t connection_bytes = size_t{4} << 20;

  // Bounds the buffers of all connections together. Above half of it, a connection is read only
  // when all its commands are answered. Above all of it, the longest-stalled connections are
  // closed.
  size_t buffer_bytes = size_t{512} << 20;

  std::chrono::milliseconds handshake_time{10'000};  // To present a token.
  std::chrono::milliseconds stall_time{60'000};      // To continue a request, or read replies.
  std::chrono::milliseconds closing_time{5'000};     // Replaces stall_time during shutdown.

  std::chrono::microseconds busy_poll{0};  // See Poller.
  int threads = 0;                         // 0 suits the CPUs that this process may use.
};

// A bound socket. It reserves its address, but refuses connections until a server listens on it.
class Port {
 public:
  static absl::StatusOr<Port> Bind(const Address& address);

  Port(Port&& other) noexcept;
  Port& operator=(Port&& other) = delete;
  ~Port();

  const Address& address() const { return address_; }  // The host is numeric.
  bool loopback() const { return loopback_; }

 private:
  friend class Server;

  Port() = default;

  int socket_ = -1;
  Address address_;
  bool loopback_ = false;
};

// Owns the network threads, which start in the constructor.
class Server {
 public:
  using MakeSession = std::function<std::unique_ptr<Session>()>;

  // `service` must outlive the server.
  Server(Service& service, const ServerLimits& limits);

  // Stops reading, answers what is in flight, and closes every connection.
  ~Server();

  // Applies to connections that are accepted from now on, on every port.
  void UseTls(std::shared_ptr<Tls> tls);

  // `make_session` is called on a network thread, once for each connection.
  absl::Status Listen(Port port, MakeSession make_session);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace hotledger

#endif  // NET_SERVER_SERVER_H_
