// etcd members and nodes, each a process on a loopback address of its own.

#ifndef TESTS_SUPPORT_TEST_CLUSTER_H_
#define TESTS_SUPPORT_TEST_CLUSTER_H_

#include <fmt/ranges.h>

#include <array>
#include <boost/json/parse.hpp>
#include <filesystem>

#include "bench/local_cluster.h"
#include "tests/support/dice.h"
#include "tests/support/program.h"
#include "tests/support/raw_socket.h"

namespace hotledger {

// A memo that still takes over 200 bytes in etcd, however it is compressed.
inline std::string NoisyMemo(int64_t seed) {
  Dice dice(static_cast<uint64_t>(seed));
  std::string memo(256, ' ');
  for (char& letter : memo) letter = static_cast<char>(dice.Between(' ', '~'));
  return memo;
}

// Node N listens on 127.0.2.N, and reaches every member at 127.0.1.N, so that a firewall can cut it
// off from either side.
class TestCluster {
 public:
  static constexpr size_t kNodes = 3;

  // It starts the members, with `etcd_flags`, and no node.
  explicit TestCluster(size_t members, Words etcd_flags = {}, std::string scheme = "http")
      : etcd_flags_(std::move(etcd_flags)), scheme_(std::move(scheme)), members_(members) {
    for (size_t member = 0; member < members; ++member) StartMember(member);
  }

  void StartMember(size_t member) {
    Words peers;
    for (size_t each = 0; each < members_.size(); ++each) peers.push_back(PeerUrl(each));
    Words urls;
    for (size_t node = 0; node < kNodes; ++node) urls.push_back(ClientUrl(member, node));
    members_[member].process = std::make_unique<ChildProcess>(
        EtcdMemberCommand(member, member_data(member), urls, peers) +
            Words{"--heartbeat-interval", "50", "--election-timeout", "500"} + etcd_flags_,
        Words{"no_proxy=*", "NO_PROXY=*"}, member_data(member) + ".log");
  }
  void PauseMember(size_t member) const { members_[member].process->Pause(); }
  void ResumeMember(size_t member) const { kill(members_[member].process->pid(), SIGCONT); }
  void KillMember(size_t member) { members_[member].process = nullptr; }
  std::string member_data(size_t member) const { return scratch_ / fmt::format("etcd-{}", member); }

  std::string etcd_urls(size_t node = 0) const {
    Words urls;
    for (size_t i = 0; i < members_.size(); ++i)
      urls.push_back(ClientUrl((node + i) % members_.size(), node));
    return Joined(urls);
  }
  Words etcd_flags(size_t node = 0) const {
    return {"--etcd", etcd_proxy.empty() ? etcd_urls(node) : etcd_proxy, "--cluster", "test"};
  }
  Words serve_flags(size_t node) const {
    return Words{"--data", data(node), "--listen", address(node),
                 "--http", http(node), "--resp",   resp(node)} +
           etcd_flags(node) + node_flags;
  }

  // Starts a node, and returns once it is ready. A node gives up while etcd is starting, and is
  // then started again.
  void Start(size_t node) {
    INVARIANT(Eventually([&] {
      auto daemon = Daemon::Start(kProgram, serve_flags(node), token, data(node) + ".log",
                                  environments.at(node));
      if (daemon.ok()) nodes_.at(node) = std::move(daemon->process);
      if (!daemon.ok()) std::cout << log(node);
      return daemon.ok();
    }));
  }
  void StartAll() {
    for (size_t node = 0; node < kNodes; ++node) Start(node);
  }
  int Stop(size_t node, int signal) {
    return std::exchange(nodes_.at(node), nullptr)->Stop(signal);
  }
  void Pause(size_t node) const { nodes_.at(node)->Pause(); }
  void Signal(size_t node, int signal) const { kill(nodes_.at(node)->pid(), signal); }

  std::string data(size_t node) const { return scratch_ / fmt::format("node-{}", node); }
  std::string log(size_t node) const { return ReadFile(data(node) + ".log"); }
  std::string address(size_t node) const { return fmt::format("127.0.2.{}:{}", node + 1, port_); }
  std::string http(size_t node) const { return fmt::format("127.0.4.{}:{}", node + 1, port_); }
  std::string resp(size_t node) const { return fmt::format("127.0.5.{}:{}", node + 1, port_); }
  std::string addresses() const { return Joined({address(0), address(1), address(2)}); }

  std::unique_ptr<Ledger> Client(
      std::chrono::milliseconds timeout = std::chrono::seconds(60)) const {
    return Connect(addresses(), {.token = kToken, .timeout = timeout}).value();
  }

  std::string Get(size_t node, std::string_view path) const {
    return Exchange(http(node), fmt::format("GET {} HTTP/1.1\r\n\r\n", path));
  }

  boost::json::value StatusOf(size_t node) const {
    const std::string response =
        Exchange(http(node), HttpPost(R"({"op":"status"})", kToken, "/v1/control"));
    return boost::json::parse(response.substr(response.find("\r\n\r\n")));
  }

  // Finds the leader as a load balancer would. None of the running nodes may be paused.
  size_t Leader() const {
    size_t found = 0;
    INVARIANT(Eventually([&] {
      size_t healthy = 0;
      for (size_t node = 0; node < kNodes; ++node) {
        if (nodes_.at(node) == nullptr || !Get(node, "/healthz").starts_with("HTTP/1.1 200"))
          continue;
        found = node;
        ++healthy;
      }
      return healthy == 1;
    }));
    return found;
  }

  Words node_flags;
  std::array<Words, kNodes> environments;
  std::string etcd_proxy;  // If it is set, the nodes use this URL instead of the members'.
  std::string token = kToken;

 private:
  struct Member {
    int port = FreePort();
    std::unique_ptr<ChildProcess> process;
  };

  static std::string Joined(const Words& words) { return fmt::to_string(fmt::join(words, ",")); }
  std::string PeerUrl(size_t member) const {
    return fmt::format("http://127.0.3.1:{}", members_[member].port);
  }
  std::string ClientUrl(size_t member, size_t node) const {
    return fmt::format("{}://127.0.1.{}:{}", scheme_, node + 1, members_[member].port);
  }

  ScratchFolder scratch_;
  Words etcd_flags_;
  std::string scheme_;
  int port_ = FreePort();
  std::vector<Member> members_;
  std::array<std::unique_ptr<ChildProcess>, kNodes> nodes_;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_TEST_CLUSTER_H_
