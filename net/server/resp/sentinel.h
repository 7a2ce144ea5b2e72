// The part of Redis Sentinel that a client's pool needs to find the leader and to follow it.

#ifndef NET_SERVER_RESP_SENTINEL_H_
#define NET_SERVER_RESP_SENTINEL_H_

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "net/protocol/frames.h"
#include "net/server/resp/resp.h"

namespace hotledger {

// What one node knows of the addresses at which the nodes serve Redis clients.
struct RespTopology {
  bool leading = true;
  std::optional<Address> leader{};  // Empty while this node knows of none.
  std::vector<Address> others{};    // Every other running node, which may include the leader.
};

// Appends the answer to ROLE.
void AppendRole(const RespTopology& topology, std::string& out);

// The replication section of INFO.
std::string ReplicationInfo(const RespTopology& topology);

// One connection's use of the SENTINEL command and of Sentinel's event channels.
class Sentinel {
 public:
  // Whether `command`, in capitals, is one that Answer handles.
  static bool Takes(std::string_view command);

  void Answer(std::string_view command, RespWords arguments, const RespTopology& topology,
              RespVersion version, std::string& out);

  bool subscribed() const { return subscriptions() > 0; }

  // Publishes a change of leader that this connection has not been told of.
  void Announce(const RespTopology& topology, RespVersion version, std::string& out);

 private:
  void Discover(RespWords arguments, const RespTopology& topology, RespVersion version,
                std::string& out);
  void Subscribe(bool by_pattern, RespWords names, RespVersion version, std::string& out);
  void Unsubscribe(bool by_pattern, RespWords names, RespVersion version, std::string& out);
  void Confirm(std::string_view kind, std::optional<std::string_view> name, RespVersion version,
               std::string& out) const;
  void Publish(const std::string& channel, std::string_view message, RespVersion version,
               std::string& out) const;
  size_t subscriptions() const { return channels_.size() + patterns_.size(); }

  std::set<std::string> channels_;
  std::set<std::string> patterns_;
  std::optional<Address> known_leader_;  // The leader that the client last heard of.
};

}  // namespace hotledger

#endif  // NET_SERVER_RESP_SENTINEL_H_
