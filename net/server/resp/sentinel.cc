#include "net/server/resp/sentinel.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <utility>

namespace hotledger {
namespace {

constexpr std::string_view kMasterName = "hotledger";

// Subscribers need no token, so what each can make the server keep is small.
constexpr size_t kMaxSubscriptions = 32;
constexpr size_t kMaxChannelBytes = 64;

// Describes a master or a sentinel. The first five fields are in Sentinel's own order, as some
// clients read them by position.
void AppendInstance(std::string_view role, const Address& address, const RespTopology& topology,
                    RespVersion version, std::string& out) {
  const bool master = role == "master";
  std::vector<std::pair<std::string_view, std::string>> fields = {
      {"name", master ? std::string(kMasterName) : address.Text()},
      {"ip", address.host},
      {"port", std::to_string(address.port)},
      {"runid", address.Text()},
      {"flags", std::string(role)}};
  if (master) {
    fields.insert(fields.end(), {{"role-reported", "master"},
                                 {"num-slaves", "0"},
                                 {"num-other-sentinels", std::to_string(topology.others.size())},
                                 {"quorum", "1"}});
  }
  AppendRespMap(out, version, std::ssize(fields));
  for (const auto& [name, value] : fields) {
    AppendRespText(out, name);
    AppendRespText(out, value);
  }
}

// Starts a message that RESP3 marks as pushed, with the first of its `size` items.
void AppendPush(std::string_view kind, int64_t size, RespVersion version, std::string& out) {
  AppendRespNumber(out, version == RespVersion::k3 ? '>' : '*', size);
  AppendRespText(out, kind);
}

}  // namespace

void AppendRole(const RespTopology& topology, std::string& out) {
  if (topology.leading) {
    out += "*3\r\n$6\r\nmaster\r\n:0\r\n*0\r\n";
    return;
  }
  const Address leader = topology.leader.value_or(Address{"?"});
  out += "*5\r\n$5\r\nslave\r\n";
  AppendRespText(out, leader.host);
  AppendRespNumber(out, ':', leader.port);
  AppendRespText(out, topology.leader ? "connected" : "connect");
  AppendRespNumber(out, ':', 0);
}

std::string ReplicationInfo(const RespTopology& topology) {
  if (topology.leading) return "# Replication\r\nrole:master\r\nconnected_slaves:0\r\n";
  const Address leader = topology.leader.value_or(Address{"?"});
  return fmt::format(
      "# Replication\r\nrole:slave\r\nmaster_host:{}\r\nmaster_port:{}\r\n"
      "master_link_status:{}\r\n",
      leader.host, leader.port, topology.leader ? "up" : "down");
}

bool Sentinel::Takes(std::string_view command) {
  return command == "SENTINEL" || command == "SUBSCRIBE" || command == "PSUBSCRIBE" ||
         command == "UNSUBSCRIBE" || command == "PUNSUBSCRIBE";
}

void Sentinel::Answer(std::string_view command, RespWords arguments, const RespTopology& topology,
                      RespVersion version, std::string& out) {
  // Remember the leader from the first request, so that a change between a query and a later
  // subscription is announced too.
  if (!known_leader_ && !subscribed()) known_leader_ = topology.leader;
  if (command == "SENTINEL") {
    Discover(arguments, topology, version, out);
  } else if (command.ends_with("UNSUBSCRIBE")) {
    Unsubscribe(command.starts_with('P'), arguments, version, out);
  } else {
    Subscribe(command.starts_with('P'), arguments, version, out);
  }
}

void Sentinel::Discover(RespWords arguments, const RespTopology& topology, RespVersion version,
                        std::string& out) {
  const std::string query = arguments.empty() ? "" : RespName(arguments.front());
  const bool named = arguments.size() == 2;
  const bool ours = named && arguments.back() == kMasterName;
  if (query == "MASTERS" && arguments.size() == 1) {
    AppendRespNumber(out, '*', topology.leader ? 1 : 0);
    if (topology.leader) AppendInstance("master", *topology.leader, topology, version, out);
  } else if (query == "GET-MASTER-ADDR-BY-NAME" && named) {
    if (!ours || !topology.leader) return AppendRespNil(out, version, '*');
    AppendRespNumber(out, '*', 2);
    AppendRespText(out, topology.leader->host);
    AppendRespText(out, std::to_string(topology.leader->port));
  } else if (!named || (query != "MASTER" && query != "SENTINELS" && query != "REPLICAS" &&
                        query != "SLAVES")) {
    AppendRespError(out,
                    "ERR SENTINEL takes MASTERS, or GET-MASTER-ADDR-BY-NAME, MASTER, REPLICAS or "
                    "SENTINELS and the name hotledger; to move the lead, run hotledger handover");
  } else if (!ours) {
    AppendRespError(out, "ERR No such master with that name; the only one is hotledger");
  } else if (query == "MASTER") {
    topology.leader ? AppendInstance("master", *topology.leader, topology, version, out)
                    : AppendRespError(out, "MASTERDOWN this node knows of no leader yet");
  } else if (query == "SENTINELS") {
    AppendRespNumber(out, '*', std::ssize(topology.others));
    for (const Address& other : topology.others)
      AppendInstance("sentinel", other, topology, version, out);
  } else {
    // Clients would send reads to a replica, and a standby answers none.
    AppendRespNumber(out, '*', 0);
  }
}

void Sentinel::Subscribe(bool by_pattern, RespWords names, RespVersion version, std::string& out) {
  const auto is_event = [&](std::string_view name) {
    return name.size() <= kMaxChannelBytes &&
           (by_pattern || name.starts_with('+') || name.starts_with('-'));
  };
  if (names.empty() || !std::all_of(names.begin(), names.end(), is_event)) {
    return AppendRespError(out,
                           "ERR the only channels are Sentinel's events, such as +switch-master");
  }
  if (subscriptions() + names.size() > kMaxSubscriptions) {
    return AppendRespError(
        out, fmt::format("ERR a connection may have at most {} subscriptions", kMaxSubscriptions));
  }
  for (const std::string_view name : names) {
    (by_pattern ? patterns_ : channels_).emplace(name);
    Confirm(by_pattern ? "psubscribe" : "subscribe", name, version, out);
  }
}

// Without names, it ends all subscriptions of that kind.
void Sentinel::Unsubscribe(bool by_pattern, RespWords names, RespVersion version,
                           std::string& out) {
  std::set<std::string>& held = by_pattern ? patterns_ : channels_;
  const std::string_view kind = by_pattern ? "punsubscribe" : "unsubscribe";
  std::vector<std::string> ending(names.begin(), names.end());
  if (ending.empty()) ending.assign(held.begin(), held.end());
  if (ending.empty()) Confirm(kind, std::nullopt, version, out);
  for (const std::string& name : ending) {
    held.erase(name);
    Confirm(kind, name, version, out);
  }
}

void Sentinel::Confirm(std::string_view kind, std::optional<std::string_view> name,
                       RespVersion version, std::string& out) const {
  AppendPush(kind, 3, version, out);
  name ? AppendRespText(out, *name) : AppendRespNil(out, version, '$');
  AppendRespNumber(out, ':', static_cast<int64_t>(subscriptions()));
}

void Sentinel::Announce(const RespTopology& topology, RespVersion version, std::string& out) {
  if (!topology.leader || (known_leader_ && known_leader_->Text() == topology.leader->Text()))
    return;
  const Address& now = *topology.leader;
  const Address before = std::exchange(known_leader_, now).value_or(now);
  Publish("+switch-master",
          fmt::format("{} {} {} {} {}", kMasterName, before.host, before.port, now.host, now.port),
          version, out);
  // Sentinel reports the old master as a replica next. node-redis listens only for that event.
  Publish("+slave",
          fmt::format("slave {} {} {} @ {} {} {}", before.Text(), before.host, before.port,
                      kMasterName, now.host, now.port),
          version, out);
}

void Sentinel::Publish(const std::string& channel, std::string_view message, RespVersion version,
                       std::string& out) const {
  if (channels_.contains(channel)) {
    AppendPush("message", 3, version, out);
    AppendRespText(out, channel);
    AppendRespText(out, message);
  }
  for (const std::string& pattern : patterns_) {
    if (fnmatch(pattern.c_str(), channel.c_str(), 0) != 0) continue;
    AppendPush("pmessage", 4, version, out);
    AppendRespText(out, pattern);
    AppendRespText(out, channel);
    AppendRespText(out, message);
  }
}

}  // namespace hotledger
