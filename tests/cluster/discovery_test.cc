// How orchestrators and Redis clients learn which node leads.

#include <list>

#include "tests/support/test_cluster.h"

namespace hotledger {
namespace {

std::string ProbeCodes(const TestCluster& cluster, size_t node) {
  std::string codes;
  for (const char* probe : {"livez", "readyz", "healthz"}) {
    const std::string response = cluster.Get(node, fmt::format("/{}", probe));
    codes += fmt::format("{}{}={}", codes.empty() ? "" : " ", probe, response.substr(9, 3));
  }
  return codes;
}

// An address as Sentinel's events write it.
std::string HostAndPort(std::string address) { return address.replace(address.find(':'), 1, " "); }

bool NamesAsMaster(const TestCluster& cluster, size_t node, size_t leader) {
  const Address address = ParseAddress(cluster.resp(leader)).value();
  return Exchange(cluster.resp(node), "SENTINEL get-master-addr-by-name hotledger\r\n") ==
         RespOf({address.host, std::to_string(address.port)});
}

void HandOver(const TestCluster& cluster) {
  ASSERT_TRUE(Eventually([&] { return cluster.StatusOf(cluster.Leader()).at("problem") == ""; }));
  ASSERT_EQ(Hotledger({"handover", "--server", cluster.addresses()}).status, 0);
}

TEST(Discovery, AStandbyIsReadyOnlyWhileItKeepsUp) {
  TestCluster cluster(1);
  cluster.Start(0);
  cluster.Start(1);
  const auto standby_has = [&](const char* codes) {
    return Eventually([&] { return ProbeCodes(cluster, 1) == codes; });
  };
  ASSERT_EQ(ProbeCodes(cluster, 0), "livez=200 readyz=200 healthz=200");
  EXPECT_TRUE(standby_has("livez=200 readyz=200 healthz=503"));
  EXPECT_HAS(Exchange(cluster.http(1), "OPTIONS /healthz HTTP/1.0\r\n\r\n"), "HTTP/1.1 503");

  // Restarting a node would not bring etcd back, so it stays live. It can't know who leads.
  cluster.KillMember(0);
  EXPECT_TRUE(standby_has("livez=200 readyz=503 healthz=503"));
  EXPECT_EQ(Exchange(cluster.resp(1), "SENTINEL get-master-addr-by-name hotledger\r\n"), "*-1\r\n");
  cluster.StartMember(0);
  EXPECT_TRUE(
      Eventually([&] { return ProbeCodes(cluster, 1).starts_with("livez=200 readyz=200"); }));
}

TEST(Discovery, EveryNodeNamesTheLeaderAndAnnouncesTheNext) {
  TestCluster cluster(1);
  cluster.StartAll();
  for (size_t node = 0; node < TestCluster::kNodes; ++node) {
    ASSERT_TRUE(Eventually([&] { return NamesAsMaster(cluster, node, 0); }));
    const auto others = [&] {
      return Exchange(cluster.resp(node), "SENTINEL sentinels hotledger\r\n");
    };
    ASSERT_TRUE(Eventually([&] { return others().starts_with("*2\r\n"); }));
    EXPECT_HAS(others(), cluster.resp((node + 1) % TestCluster::kNodes));
    EXPECT_HAS(Exchange(cluster.resp(node), RespAuth() + "INFO replication\r\n"),
               node == 0 ? "\r\nrole:master\r\n" : "\r\nrole:slave\r\nmaster_host:127.0.5.1\r\n");
  }
  EXPECT_HAS(Exchange(cluster.resp(1), RespAuth() + "ROLE\r\n"), "slave\r\n$9\r\n127.0.5.1\r\n");
  EXPECT_HAS(Exchange(cluster.resp(1), RespAuth() + "FCALL open 1 a\r\n"), "not_leader");

  std::list<RawSocket> subscribers;
  for (size_t node = 0; node < TestCluster::kNodes; ++node) {
    subscribers.emplace_back(cluster.resp(node)).Send("SUBSCRIBE +switch-master\r\n");
    subscribers.back().Text(":1\r\n");
  }
  HandOver(cluster);
  const size_t next = cluster.Leader();
  ASSERT_NE(next, 0U);
  const std::string event = RespOf({"message", "+switch-master",
                                    fmt::format("hotledger {} {}", HostAndPort(cluster.resp(0)),
                                                HostAndPort(cluster.resp(next)))});
  for (RawSocket& subscriber : subscribers) EXPECT_EQ(subscriber.Text(event), event);
  for (size_t node = 0; node < TestCluster::kNodes; ++node)
    EXPECT_TRUE(NamesAsMaster(cluster, node, next));
  EXPECT_HAS(Exchange(cluster.resp(0), RespAuth() + "INFO\r\n"), "\r\nrole:slave\r\n");
}

TEST(Discovery, NodesAreListedUnderTheirAdvertisedAddresses) {
  TestCluster cluster(1);
  cluster.Start(0);
  const Words flags = kAllProtocols + cluster.etcd_flags();
  const TestDaemon named(flags + Words{"--advertise", "ledger-2.example:7411"});
  const TestDaemon mapped(flags + Words{"--advertise-resp", "gateway.example:6379"});
  for (const std::string& address :
       Words{"ledger-2.example:" + PortOf(named.resp()), "gateway.example:6379"}) {
    EXPECT_TRUE(Eventually([&] {
      return Exchange(cluster.resp(0), "SENTINEL sentinels hotledger\r\n").find(address) !=
             std::string::npos;
    })) << address;
  }
}

TEST(Discovery, SentinelPoolsFollowAHandoverAndACrash) {
  TestCluster cluster(1);
  cluster.StartAll();
  Fund(*cluster.Client(), "a", 10);
  ASSERT_TRUE(Eventually([&] { return NamesAsMaster(cluster, 1, 0); }));
  const std::string clients = HOTLEDGER_SOURCE_DIR "/tests/clients/";
  const Words nodes = {cluster.resp(1), cluster.resp(0), cluster.resp(2)};
  const Words environment = {fmt::format("HOTLEDGER_TOKEN={}", kToken)};
  const ScratchFolder scratch;
  std::signal(SIGPIPE, SIG_IGN);
  ChildProcess python(Words{"/usr/bin/python3", clients + "sentinel_pool.py"} + nodes, environment,
                      scratch / "python");
  ChildProcess node(Words{"node", clients + "sentinel_pools.js"} + nodes, environment,
                    scratch / "node");
  const auto deduct = [&](const std::string& key) {
    python.Write(key + '\n');
    node.Write(key + '\n');
    EXPECT_EQ(python.ReadLine(), "ok") << key << ReadFile(scratch / "python");
    EXPECT_EQ(node.ReadLine(), "ok ok") << key << ReadFile(scratch / "node");
  };
  deduct("at-first");
  HandOver(cluster);
  deduct("after-a-handover");
  cluster.Stop(cluster.Leader(), SIGKILL);
  deduct("after-a-crash");
  EXPECT_EQ(BalanceOf(*cluster.Client(), "a"), 1);
}

}  // namespace
}  // namespace hotledger
