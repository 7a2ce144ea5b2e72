// How a cluster copes with etcd's permissions, quota and versions. These tests run a real etcd.

#include "storage/cluster/etcd_client.h"
#include "storage/cluster/etcd_versions.h"
#include "tests/support/test_cluster.h"

namespace hotledger {
namespace {

Outcome Etcdctl(const TestCluster& cluster, const Words& words, const std::string& input = "") {
  return RunProgram(Words{"env", "no_proxy=*", "etcdctl", "--command-timeout", "30s", "--endpoints",
                          cluster.etcd_urls()} +
                        words,
                    input);
}

// Sends the nodes' calls through etcd_proxy.py, which refuses to compact.
class EtcdProxy {
 public:
  explicit EtcdProxy(TestCluster& cluster, const Words& flags = {})
      : process_(Words{"/usr/bin/python3", HOTLEDGER_SOURCE_DIR "/tests/cluster/etcd_proxy.py",
                       cluster.etcd_urls().substr(std::string_view("http://").size())} +
                 flags) {
    cluster.etcd_proxy = process_.ReadLine().value();
    EXPECT_TRUE(Eventually([&] { return Etcdctl(cluster, {"get", "up"}).status == 0; }));
  }

 private:
  ChildProcess process_;
};

TEST(RealEtcd, AClientMovesToEtcdsLeader) {
  const TestCluster cluster(3);
  const Words members = absl::StrSplit(cluster.etcd_urls(), ',');
  size_t leader = 0;
  // A client waits only briefly for the leader's answer, so on a busy machine one may stay behind.
  EXPECT_TRUE(Eventually([&] {
    leader = (leader + 1) % members.size();
    if (RunProgram({"curl", "--silent", "--noproxy", "*", members[leader] + "/metrics"})
            .output.find("etcd_server_is_leader 1") == std::string::npos) {
      return false;
    }
    const size_t follower = (leader + 1) % members.size();
    Words urls = members;
    std::swap(urls.front(), urls[follower]);
    const std::unique_ptr<Etcd> etcd = NewEtcdClient({.urls = urls}).value();
    if (!etcd->Inspect().ok()) return false;
    cluster.PauseMember(follower);
    // Without patience, it tries only the member that it is connected to.
    const bool moved = etcd->Run({.puts = {{"key", "value"}}}, {}).ok();
    cluster.ResumeMember(follower);
    return moved;
  }));
}

// This client returns `overloaded` at once, instead of waiting and retrying.
std::unique_ptr<Ledger> ClientWithoutRetries(const TestCluster& cluster) {
  return Connect(cluster.addresses(),
                 {.token = kToken, .timeout = std::chrono::seconds(20), .retry_share = 0})
      .value();
}

bool EventuallyLogs(const TestCluster& cluster, size_t node, std::string_view text) {
  return Eventually([&] { return cluster.log(node).find(text) != std::string::npos; });
}

// Sends about 250 kB of deducts from the account "a", and counts those that succeed in `taken`.
// Returns the last reply.
Reply DeductInBulk(Ledger& ledger, int64_t& taken) {
  Batch batch;
  for (int64_t i = 0; i < 1000; ++i) {
    const std::string key = std::to_string(taken + i);
    batch.Add(Deduct{.key = key, .account = "a", .amount = 1, .memo = NoisyMemo(i)});
  }
  Reply last;
  for (const Reply& reply : ledger.Run(std::move(batch))) {
    last = reply;
    if (reply.ok()) ++taken;
  }
  return last;
}

TEST(RealEtcd, WritesGoOnWhereOnlyRootMayCompact) {
  TestCluster cluster(1);
  const EtcdProxy proxy(cluster);
  cluster.node_flags = {"--etcd-log-mb", "1"};
  cluster.Start(0);
  cluster.Start(1);
  const auto ledger = ClientWithoutRetries(cluster);
  Fund(*ledger, "a", kMaxAmount);
  // In all this is over three times the log's limit, and none of it is ever compacted.
  for (int64_t taken = 0; taken < 12'000;) {
    ASSERT_EQ(DeductInBulk(*ledger, taken).status, Status::kOk);
    ASSERT_EQ(DeductInBulk(*ledger, taken).status, Status::kOk);
    ASSERT_TRUE(Eventually([&] { return cluster.StatusOf(0).at("log_bytes") == 0; }));
  }
  EXPECT_HAS(cluster.log(0), "--auto-compaction-retention");
  EXPECT_HAS(cluster.Get(0, "/metrics"), "hotledger_etcd_compaction_overdue 1\n");

  ASSERT_TRUE(Eventually([&] {
    return Hotledger({"handover", "--server", cluster.address(0)}).status == 0;
  }));
  EXPECT_TRUE(EventuallyLogs(cluster, 1, "--auto-compaction-retention"));
  ASSERT_EQ(Etcdctl(cluster, {"compact", "2"}).status, 0);
  EXPECT_TRUE(EventuallyLogs(cluster, 1, "resolved: etcd lets only root compact"));
  EXPECT_HAS(cluster.Get(1, "/metrics"), "hotledger_etcd_compaction_overdue 0\n");
  EXPECT_EQ(cluster.log(0).find("resolved"), std::string::npos);
}

TEST(RealEtcd, WritesPauseShortOfAKnownQuotaAndResumeAfterACompaction) {
  TestCluster cluster(1);
  const EtcdProxy proxy(cluster, {"--version", "3.6.12", "--quota", std::to_string(2 << 20)});
  cluster.Start(0);
  cluster.Start(1);
  const auto ledger = ClientWithoutRetries(cluster);
  Fund(*ledger, "a", kMaxAmount);
  ASSERT_TRUE(Eventually([&] { return cluster.StatusOf(0).at("etcd_used_bytes") != 0; }));
  int64_t taken = 0;
  Reply last;
  while ((last = DeductInBulk(*ledger, taken)).ok()) ASSERT_LT(taken, 10'000);
  EXPECT_GT(taken, 2000);
  EXPECT_HAS(last.message, "three quarters of its quota");
  // The next measurement may find a little more space, so the test keeps etcd at the limit.
  EXPECT_TRUE(Eventually([&] {
    DeductInBulk(*ledger, taken);
    const std::string logs = cluster.log(0) + cluster.log(1);  // A slow etcd can move the lead.
    return logs.find("writes are refused: etcd has used three") != std::string::npos;
  }));
  EXPECT_LT(taken, 10'000);

  ASSERT_TRUE(Eventually([&] { return cluster.StatusOf(0).at("log_bytes") == 0; }));
  const boost::json::value put =
      boost::json::parse(Etcdctl(cluster, {"put", "k", "v", "-w", "json"}).output);
  const int64_t revision = put.at("header").at("revision").as_int64();
  ASSERT_EQ(Etcdctl(cluster, {"compact", std::to_string(revision)}).status, 0);
  EXPECT_TRUE(Eventually([&] { return ledger->Run(Deduct{"after", "a", 1}).ok(); }));
}

TEST(RealEtcd, TheNoSpaceAlarmStopsWritesButNotReads) {
  TestCluster cluster(1, {"--quota-backend-bytes", std::to_string(2 << 20)});
  cluster.Start(0);
  cluster.Start(1);
  const auto ledger = ClientWithoutRetries(cluster);
  Fund(*ledger, "a", 10);
  ASSERT_TRUE(ledger->Run(Hold{"h", {{"a", kOutside, 4}}, 3000}).ok());
  const auto hold_due = std::chrono::steady_clock::now() + std::chrono::seconds(3);
  const std::string megabyte(1 << 20, 'x');
  for (int i = 0; Etcdctl(cluster, {"put", fmt::format("other/{}", i)}, megabyte).status == 0;) {
    ASSERT_LT(++i, 20);
  }

  // Reads go on for longer than a lease, and past the time at which the hold would expire.
  const auto end = std::max(hold_due, std::chrono::steady_clock::now() + std::chrono::seconds(2));
  while (std::chrono::steady_clock::now() < end + std::chrono::milliseconds(500)) {
    ASSERT_EQ(ledger->Run(Balance{"a"}).status, Status::kOk);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  const Reply refused = ledger->Run(Deduct{"d", "a", 1});
  EXPECT_EQ(refused.status, Status::kOverloaded);
  EXPECT_HAS(refused.message, "NOSPACE");
  EXPECT_TRUE(ledger->Run(Credit{"fund-a", "a", 10}).replayed);
  EXPECT_FALSE(ledger->Run(Capture{"c", "h"}).ok());
  const Words leader = {"--server", cluster.address(0)};
  EXPECT_HAS(Hotledger(Words{"handover"} + leader).errors, "NOSPACE");
  EXPECT_HAS(Hotledger(Words{"flow", "--rate", "5", "--timeout", "1"} + leader).errors, "NOSPACE");
  for (const size_t node : {0U, 1U}) {
    EXPECT_TRUE(EventuallyLogs(cluster, node, "NOSPACE"));
    EXPECT_HAS(cluster.StatusOf(node).at("problem").as_string().c_str(), "NOSPACE");
    EXPECT_HAS(cluster.Get(node, "/metrics"), "hotledger_etcd_out_of_space 1\n");
    EXPECT_EQ(cluster.log(node).find("in touch"), std::string::npos);
  }

  // No other node can take the lead, so a restarted leader has to take it up again.
  cluster.Stop(0, SIGKILL);
  cluster.Start(0);
  EXPECT_EQ(BalanceOf(*ledger, "a"), 10);

  ASSERT_EQ(Etcdctl(cluster, {"del", "--prefix", "other/"}).status, 0);
  // The leader compacts, and the file can shrink once it has.
  ASSERT_TRUE(Eventually([&] {
    return Etcdctl(cluster, {"defrag"}).status == 0 &&
           std::filesystem::file_size(cluster.member_data(0) + "/member/snap/db") < 1 << 20;
  }));
  ASSERT_TRUE(Eventually([&] {
    Etcdctl(cluster, {"alarm", "disarm"});
    return ledger->Run(Deduct{"d", "a", 1}).ok();
  }));
  EXPECT_EQ(ledger->Run(Capture{"c", "h"}).status, Status::kHoldExpired);
  EXPECT_EQ(BalanceOf(*ledger, "a"), 9);
  EXPECT_TRUE(EventuallyLogs(cluster, 1, "resolved: etcd is out of space"));
}

TEST(RealEtcd, AWriteThatFillsEtcdLeavesTheBalanceRight) {
  TestCluster cluster(1, {"--quota-backend-bytes", std::to_string(2 << 20)});
  cluster.Start(0);  // Without a standby, the log is never trimmed.
  const auto ledger = ClientWithoutRetries(cluster);
  Fund(*ledger, "a", kMaxAmount);
  int64_t taken = 0;
  while (DeductInBulk(*ledger, taken).ok()) ASSERT_LT(taken, 100'000);
  // The batch that was in flight may end in outcome_unknown. Later ones are told the reason.
  EXPECT_HAS(DeductInBulk(*ledger, taken).message, "NOSPACE");
  const Reply balance = ledger->Run(Balance{"a"});
  ASSERT_EQ(balance.status, Status::kOk);
  EXPECT_EQ(balance.accounts.at(0).balance, kMaxAmount - taken);
}

TEST(RealEtcd, AUserWorksWhileAuthenticationIsTurnedOnAndOff) {
  TestCluster cluster(1, {"--bcrypt-cost", "4"});
  const ScratchFolder scratch;
  WriteFile(scratch / "password", "ledger-secret\n");
  cluster.node_flags = {"--etcd-user", "ledger", "--etcd-password-file", scratch / "password"};
  cluster.Start(0);
  cluster.Start(1);
  const auto ledger = cluster.Client();
  Fund(*ledger, "a", 10);
  EXPECT_HAS(cluster.log(0), "etcd's authentication is off");

  for (const Words& words : std::vector<Words>{
           {"user", "add", "root:root-secret"},
           {"user", "add", "ledger:ledger-secret"},
           {"role", "add", "ledger"},
           {"role", "grant-permission", "ledger", "--prefix", "readwrite", "hotledger/test/"},
           {"user", "grant-role", "ledger", "ledger"},
           {"auth", "enable"}}) {
    ASSERT_EQ(Etcdctl(cluster, words).status, 0) << words[0];
  }
  EXPECT_TRUE(ledger->Run(Deduct{"while on", "a", 1}).ok());
  EXPECT_TRUE(Eventually([&] { return cluster.StatusOf(cluster.Leader()).at("log_bytes") == 0; }));

  ASSERT_EQ(Etcdctl(cluster, {"--user", "root:root-secret", "auth", "disable"}).status, 0);
  EXPECT_TRUE(ledger->Run(Deduct{"while off", "a", 1}).ok());
  EXPECT_EQ(BalanceOf(*ledger, "a"), 8);
}

TEST(RealEtcd, AnUnsafeReleaseIsRefusedBeforeAnythingIsWritten) {
  TestCluster cluster(1);
  const EtcdProxy proxy(cluster, {"--version", "3.5.2"});
  const std::string log = cluster.data(0) + ".log";
  EXPECT_FALSE(Daemon::Start(kProgram, cluster.serve_flags(0), kToken, log).ok());
  EXPECT_TRUE(EventuallyLogs(cluster, 0, "version 3.5.2 has known bugs"));
  EXPECT_FALSE(std::filesystem::exists(cluster.data(0)));
  EXPECT_EQ(Etcdctl(cluster, {"get", "--prefix", "hotledger/"}).output, "");
}

TEST(EtcdVersions, EachSeriesIsRefusedThenWarnedOfThenAccepted) {
  for (const char* version : {"2.3.8", "3.3.27", "3.4.9", "3.4.22", "3.5.0-rc.1", "3.5.6"}) {
    EXPECT_FALSE(CheckEtcdVersion(version).ok()) << version;
  }
  for (const char* version : {"3.4.23", "3.4.41", "3.5.7", "3.5.27", "3.6.0", "3.6.8"}) {
    EXPECT_HAS(CheckEtcdVersion(version).value(), "stale read") << version;
  }
  for (const char* version : {"3.4.42", "3.5.28", "3.5.100", "3.6.9", "3.7.0", "4.0.0"}) {
    EXPECT_EQ(CheckEtcdVersion(version).value(), "") << version;
  }
  for (const char* version : {"", "3.5", "unknown"}) {
    EXPECT_HAS(CheckEtcdVersion(version).value(), "can't be read") << version;
  }
}

}  // namespace
}  // namespace hotledger
