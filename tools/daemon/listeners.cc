#include "tools/daemon/listeners.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <utility>

#include "net/server/binary/binary_session.h"
#include "net/server/service.h"
#include "tools/common/location.h"

namespace hotledger {

bool IsWildcard(const Address& address) {
  return address.host == "0.0.0.0" || address.host == "::";
}

absl::StatusOr<std::unique_ptr<Listeners>> Listeners::Bind(const ServeFlags& flags) {
  std::unique_ptr<Listeners> listeners(new Listeners(flags));
  if (flags.tls_cert.empty() != flags.tls_key.empty()) {
    return absl::InvalidArgumentError("--tls-cert and --tls-key go together");
  }
  if (!flags.tls_cert.empty()) {
    ASSIGN_OR_RETURN(listeners->tls_, ServerTls(flags.tls_cert, flags.tls_key));
  }
  RETURN_IF_ERROR(
      listeners->Add("binary", flags.listen, [] { return std::make_unique<BinarySession>(); }));
  if (!flags.resp.empty()) {
    RETURN_IF_ERROR(listeners->AddResp());
  } else if (!flags.advertise_resp.empty()) {
    return absl::InvalidArgumentError("--advertise-resp needs --resp");
  }
  if (!flags.http.empty()) {
    RETURN_IF_ERROR(listeners->Add(
        "http", flags.http, [&probes = listeners->probes_] { return NewHttpSession(probes); }));
  }
  return listeners;
}

absl::Status Listeners::Add(std::string_view name, const std::string& address,
                            Server::MakeSession make) {
  ASSIGN_OR_RETURN(const Address parsed, ParseAddress(address));
  ASSIGN_OR_RETURN(Port port, Port::Bind(parsed));
  if (!port.loopback() && tls_ == nullptr && !flags_.allow_plaintext) {
    return absl::InvalidArgumentError(fmt::format(
        "on {}, tokens and balances would cross the network unencrypted; pass --tls-cert and "
        "--tls-key, or --allow-plaintext for a network that you trust",
        address));
  }
  listeners_.push_back({name, std::move(port), std::move(make)});
  return absl::OkStatus();
}

absl::Status Listeners::AddResp() {
  RETURN_IF_ERROR(
      Add("resp", flags_.resp, [this] { return std::make_unique<RespSession>(resp_node_); }));
  resp_address_ = listeners_.back().port.address();
  if (flags_.advertise_resp.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Address advertised, ParseAddress(flags_.advertise_resp));
  if (IsWildcard(advertised) || advertised.port == 0) {
    return absl::InvalidArgumentError(
        "--advertise-resp must be an address at which Redis clients reach this node");
  }
  resp_address_ = advertised;
  return absl::OkStatus();
}

RespTopology Listeners::TopologyOf(Service& service, const Address& reached) const {
  const NodeState node = service.Describe();
  if (node.role == "single")
    return {.leader = flags_.advertise_resp.empty() ? reached : resp_address_};
  RespTopology topology{.leading = node.role == "leader" && service.Health().ok()};
  // A leader that has stopped serving names nobody until it follows the next.
  if (const auto leader = ParseAddress(node.leader_resp);
      leader.ok() && (topology.leading || node.role != "leader")) {
    topology.leader = *leader;
  }
  for (const std::string& text : node.others_resp) {
    if (const auto other = ParseAddress(text); other.ok()) topology.others.push_back(*other);
  }
  return topology;
}

absl::StatusOr<std::unique_ptr<Server>> Listeners::Open(Service& service) {
  probes_ = {.metrics = [&] { return PrometheusText(service.Read(), service.meters().totals()); },
             .health = [&] { return service.Health(); },
             .liveness = [&] { return service.Liveness(); },
             .readiness = [&] { return service.Readiness(); }};
  resp_node_.topology = [&](const Address& reached) { return TopologyOf(service, reached); };
  auto server = std::make_unique<Server>(
      service, ServerLimits{.busy_poll = std::chrono::microseconds(flags_.busy_poll_us),
                            .threads = flags_.network_threads});
  server->UseTls(tls_);
  std::string lines;
  for (Listener& listener : listeners_) {
    const std::string address = listener.port.address().Text();
    RETURN_IF_ERROR(server->Listen(std::move(listener.port), listener.make_session));
    lines += fmt::format("listening {} {}\n", listener.name, address);
    spdlog::info("serving {} by {} on {}{}", flags_.data, listener.name, address,
                 tls_ ? ", with TLS" : "");
  }
  RETURN_IF_ERROR(Print(lines));
  return server;
}

void Listeners::RenewTls(Server& server) const {
  if (tls_ == nullptr) return;
  auto renewed = ServerTls(flags_.tls_cert, flags_.tls_key);
  if (!renewed.ok()) {
    return spdlog::error("keeping the old certificate: {}",
                         std::string(renewed.status().message()));
  }
  server.UseTls(*std::move(renewed));
  spdlog::info("read the certificate again");
}

}  // namespace hotledger
