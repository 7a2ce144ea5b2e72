// The daemon's listening sockets: one for each protocol that its flags turn on.

#ifndef TOOLS_DAEMON_LISTENERS_H_
#define TOOLS_DAEMON_LISTENERS_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/server/http/http_session.h"
#include "net/server/resp/resp_session.h"
#include "net/server/server.h"
#include "tools/daemon/serve.h"

namespace hotledger {

// Whether `address` stands for every interface, so that no client could connect to it.
bool IsWildcard(const Address& address);

class Listeners {
 public:
  // Binds the addresses and reads the certificate, so that a mistake is reported before the ledger
  // is opened. `flags` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Listeners>> Bind(const ServeFlags& flags);

  const Address& binary_address() const { return listeners_.front().port.address(); }

  // That of --advertise-resp, or else the one that is bound. Empty without --resp.
  const std::optional<Address>& resp_address() const { return resp_address_; }

  // Starts accepting connections, and prints each address. The server must not outlive this object.
  absl::StatusOr<std::unique_ptr<Server>> Open(Service& service);

  // Reads the certificate again. If that fails, the old certificate stays in use.
  void RenewTls(Server& server) const;

 private:
  struct Listener {
    std::string_view name;
    Port port;
    Server::MakeSession make_session;
  };

  explicit Listeners(const ServeFlags& flags) : flags_(flags) {}

  absl::Status Add(std::string_view name, const std::string& address, Server::MakeSession make);
  absl::Status AddResp();
  RespTopology TopologyOf(Service& service, const Address& reached) const;

  const ServeFlags& flags_;
  std::shared_ptr<Tls> tls_;
  HttpProbes probes_;
  RespNode resp_node_;
  std::optional<Address> resp_address_;
  std::vector<Listener> listeners_;
};

}  // namespace hotledger

#endif  // TOOLS_DAEMON_LISTENERS_H_
