// The daemon's network side.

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

// docs/operations.md states these to users.
struct ServerLimits {
  size_t connections = 16'384;

  // A connection isn't read while this much of its commands is unanswered, and its commands wait
  // while as much of its replies is unsent.
  size_t connection_bytes = size_t{4} << 20;

  // Past half of this, over all connections, each must be answered before it is read again. Past
  // all of it, those that have kept the server waiting longest are closed.
  size_t buffer_bytes = size_t{512} << 20;

  std::chrono::milliseconds handshake_time{10'000};
  std::chrono::milliseconds stall_time{60'000};   // Amid a request, or with replies left unread.
  std::chrono::milliseconds closing_time{5'000};  // The same, once the server is stopping.

  std::chrono::microseconds busy_poll{0};  // See PollFor.
  int threads = 0;                         // 0 suits the CPUs that this process may use.
};

// An address that is taken, but refuses connections until a server listens on it.
class Port {
 public:
  static absl::StatusOr<Port> Bind(const Address& address);

  Port(Port&& other) noexcept;
  Port& operator=(Port&& other) = delete;
  ~Port();

  const Address& address() const { return address_; }  // In numbers.
  bool loopback() const { return loopback_; }

 private:
  friend class Server;

  Port() = default;

  int socket_ = -1;
  Address address_;
  bool loopback_ = false;
};

// Runs on threads of its own.
class Server {
 public:
  using MakeSession = std::function<std::unique_ptr<Session>()>;

  // `service` must outlive the server.
  Server(Service& service, const ServerLimits& limits);

  // Stops reading, answers what is in flight, and closes every connection.
  ~Server();

  // For the connections that are made from now on, at every door.
  void UseTls(std::shared_ptr<Tls> tls);

  // `make_session` is called on any thread.
  absl::Status Listen(Port port, MakeSession make_session);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace hotledger

#endif  // NET_SERVER_SERVER_H_
