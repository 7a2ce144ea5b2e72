#include "tests/support/test_cluster.h"

namespace hotledger {
namespace {

// Starts a node that must refuse to serve, and returns its reason.
std::string RefusalOf(const TestCluster& cluster, size_t node) {
  const Outcome outcome = Hotledger(Words{"serve"} + cluster.serve_flags(node));
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.output.find("ready"), std::string::npos);
  return outcome.errors;
}

int64_t HistoryOf(Ledger& ledger) { return ledger.Run(Blocks{1}).piece->history; }

TEST(Cluster, AStandbyPointsToTheLeaderAndRunsNothing) {
  TestCluster cluster(1);
  cluster.Start(0);
  cluster.Start(1);
  const auto ledger = Connect(cluster.address(1), {.token = kToken}).value();
  Fund(*ledger, "a", 10);
  ASSERT_TRUE(ledger->Run(Hold{"h", {{"a", kOutside, 4}}, 1000}).ok());

  const std::string refusal =
      Exchange(cluster.http(1), HttpPost(R"({"op":"balance","account":"a"})"));
  for (const std::string& response : {refusal, cluster.Get(1, "/healthz")}) {
    EXPECT_HAS(response, "HTTP/1.1 503");
    EXPECT_HAS(response, R"("status":"not_leader")");
    EXPECT_HAS(response, fmt::format(R"("leader":"{}")", cluster.address(0)));
  }
  EXPECT_HAS(cluster.Get(1, "/metrics"), "hotledger_role{role=\"standby\"} 1\n");
  EXPECT_HAS(Hotledger({"status", "--server", cluster.address(1)}).output,
             "led by " + cluster.address(0));

  // The hold falls due while nobody leads, and is expired once, by the next leader.
  cluster.Stop(0, SIGKILL);
  EXPECT_EQ(ledger->Run(Capture{"c", "h"}).status, Status::kHoldExpired);
  EXPECT_EQ(ledger->Run(Statement{"a"}).lines.size(), 3U);
  EXPECT_EQ(cluster.Leader(), 1U);
  EXPECT_HAS(Hotledger({"handover", "--server", cluster.address(1)}).errors, "no standby");
}

// The read is sent alone, because a failed write would tell the leader that it is deposed.
TEST(Cluster, ADeposedLeaderAnswersNoReadFromWhatItHolds) {
  TestCluster cluster(1);
  cluster.Start(0);
  cluster.Start(1);
  RawSocket reader(cluster.address(0));
  reader.Send(HelloFrame(kToken));
  ASSERT_EQ(reader.Receive().value().type, FrameType::kWelcome);
  Fund(*cluster.Client(), "a", 10);

  cluster.Pause(0);
  ASSERT_TRUE(cluster.Client()->Run(Deduct{"d", "a", 10}).ok());
  reader.Send(CommandsFrame(BatchOf({Balance{"a"}})));
  cluster.Signal(0, SIGCONT);
  const Reply reply = reader.Replies(1).at(0);
  EXPECT_TRUE(reply.status == Status::kNotLeader || reply.status == Status::kOutcomeUnknown)
      << JsonOf(reply);
}

TEST(Cluster, TokensScopesAndFlowRulesHoldAcrossAFailover) {
  TestCluster cluster(1);
  cluster.token = "";
  cluster.Start(0);
  cluster.Start(1);
  const Words location = {"--server", cluster.address(1) + ',' + cluster.address(0), "--token-file",
                          cluster.data(0) + "/admin.token"};
  const auto add = [&](const char* name) {
    return Hotledger(Words{"token", "add", name, "--role", "spend", "--accounts", "a"} + location)
        .output.substr(0, 64);
  };
  const std::string kept = add("kept");
  const std::string revoked = add("revoked");
  ASSERT_EQ(Hotledger(Words{"flow", "--account", "a", "1"} + location).status, 0);
  ASSERT_EQ(Hotledger(Words{"token", "revoke", "revoked"} + location).status, 0);
  cluster.Stop(0, SIGKILL);

  EXPECT_EQ(Hotledger(Words{"totals"} + location).status, 0);
  EXPECT_TRUE(absl::IsUnauthenticated(Connect(cluster.address(1), {.token = revoked}).status()));
  const std::vector<Reply> replies = RunAll(*Connect(cluster.address(1), {.token = kept}).value(),
                                            {Open{"a"}, Open{"a"}, Open{"b"}});
  EXPECT_TRUE(replies[0].ok());
  EXPECT_EQ(replies[1].status, Status::kRateLimited);
  EXPECT_EQ(replies[2].status, Status::kUnauthorized);
  EXPECT_HAS(Hotledger(Words{"changes"} + location).output, "revoke_token");

  const std::string admin =
      Hotledger(Words{"token", "add", "owner", "--role", "admin"} + location).output;
  EXPECT_EQ(Hotledger(Words{"token", "revoke", "startup"} + location).status, 0);
  EXPECT_EQ(RunProgram({kProgram, "token", "list", "--server", cluster.address(1)}, "", admin)
                .output.find("startup"),
            std::string::npos);
}

TEST(Cluster, ALedgerFoundsOneAndLeavesItWithNothingLostAndNoFork) {
  TestCluster cluster(1);
  const auto alone = [&](size_t node, const Words& words) {
    return Hotledger(words + Words{"--data", cluster.data(node)});
  };
  alone(0, {"open", "a"});
  alone(0, {"credit", "a", "10", "--key", "before"});
  std::filesystem::copy(cluster.data(0), cluster.data(2), std::filesystem::copy_options::recursive);
  alone(2, {"credit", "a", "99", "--key", "a fork"});
  alone(1, {"open", "another"});
  cluster.Start(0);
  EXPECT_HAS(RefusalOf(cluster, 1), "another ledger");
  EXPECT_HAS(RefusalOf(cluster, 2), "another history");
  EXPECT_EQ(alone(1, {"totals"}).status, 0);

  // The fork is now no longer than the cluster's history, so only its checksum shows that it
  // differs.
  ASSERT_TRUE(cluster.Client()->Run(Credit{"during", "a", 5}).ok());
  EXPECT_HAS(RefusalOf(cluster, 2), "another history");
  const int64_t history = HistoryOf(*cluster.Client());
  std::filesystem::remove_all(cluster.data(1));
  cluster.Start(1);
  EXPECT_EQ(cluster.Stop(1, SIGTERM), 0);
  EXPECT_HAS(alone(1, {"totals"}).errors, "belongs to a cluster");
  EXPECT_HAS(alone(1, Words{"dissolve"} + cluster.etcd_flags()).errors, "still leads");

  ASSERT_TRUE(cluster.Client()->Run(Credit{"last", "a", 1}).ok());
  EXPECT_EQ(cluster.Stop(0, SIGTERM), 0);
  const std::string marker = ReadFile(cluster.data(1) + "/CLUSTER");
  EXPECT_EQ(alone(1, Words{"dissolve"} + cluster.etcd_flags()).status, 0);
  WriteFile(cluster.data(1) + "/CLUSTER", marker);  // As if `dissolve` had been cut short.
  EXPECT_EQ(alone(1, Words{"dissolve"} + cluster.etcd_flags()).status, 0);
  EXPECT_HAS(alone(0, Words{"dissolve"} + cluster.etcd_flags()).errors, "was dissolved");
  EXPECT_HAS(alone(1, {"balance", "a", "--json"}).output, R"("balance":16)");
  EXPECT_HAS(RefusalOf(cluster, 0), "was dissolved");
  std::filesystem::remove_all(cluster.data(2));
  EXPECT_HAS(RefusalOf(cluster, 2), "was dissolved");

  cluster.Start(1);
  EXPECT_HAS(RefusalOf(cluster, 0), "not the one that this folder belongs to");
  EXPECT_EQ(HistoryOf(*cluster.Client()), history);
}

TEST(Cluster, AnEtcdThatHasLostDataIsRefused) {
  TestCluster cluster(1);
  cluster.Start(0);
  Fund(*cluster.Client(), "a", 10);
  const int64_t history = HistoryOf(*cluster.Client());
  const std::string etcd = cluster.member_data(0);
  cluster.KillMember(0);
  std::filesystem::copy(etcd, etcd + ".old", std::filesystem::copy_options::recursive);
  cluster.StartMember(0);
  ASSERT_TRUE(cluster.Client()->Run(Deduct{"k", "a", 1}).ok());

  cluster.KillMember(0);
  std::filesystem::remove_all(etcd);
  std::filesystem::rename(etcd + ".old", etcd);
  cluster.StartMember(0);
  EXPECT_EQ(cluster.Stop(0, 0), 3);
  EXPECT_HAS(cluster.log(0), "this folder has 3 entries, but the cluster \"test\" only 2");

  cluster.KillMember(0);
  std::filesystem::remove_all(etcd);
  cluster.StartMember(0);
  EXPECT_HAS(RefusalOf(cluster, 0), "is not in this etcd");
  EXPECT_EQ(Hotledger({"dissolve", "--data", cluster.data(0), "--etcd-is-lost"}).status, 0);
  cluster.Start(0);
  EXPECT_EQ(BalanceOf(*cluster.Client(), "a"), 9);
  EXPECT_NE(HistoryOf(*cluster.Client()), history);
}

TEST(Cluster, TheLogIsTrimmedOnlyBelowWhatTwoNodesHoldAndEtcdNeverFills) {
  constexpr int64_t kQuota = 16 << 20;
  TestCluster cluster(1, {"--quota-backend-bytes", std::to_string(kQuota)});
  cluster.node_flags = {"--etcd-log-mb", "4"};
  cluster.Start(0);
  const auto ledger = cluster.Client();
  Fund(*ledger, "a", kMaxAmount);
  int64_t taken = 0;
  int64_t keys = 0;
  const auto write = [&] {
    Batch batch;
    for (int64_t i = 0; i < 1000; ++i, ++keys)
      batch.Add(Deduct{
          .key = std::to_string(keys), .account = "a", .amount = 1, .memo = NoisyMemo(keys)});
    Reply last;
    for (const Reply& reply : ledger->Run(std::move(batch)))
      taken += static_cast<int64_t>((last = reply).ok());
    return last;
  };
  Reply last;
  while ((last = write()).ok()) ASSERT_LT(taken, 25'000);
  EXPECT_EQ(last.status, Status::kOverloaded);
  EXPECT_HAS(last.message, "no standby has it on disk");
  EXPECT_HAS(cluster.StatusOf(0).at("problem").as_string().c_str(), "log is full");

  cluster.Start(1);
  while (taken * 200 < kQuota) ASSERT_TRUE(Eventually([&] { return write().ok(); }));
  EXPECT_TRUE(Eventually([&] { return cluster.StatusOf(0).at("log_bytes") == 0; }));
  cluster.Start(2);
  cluster.Stop(1, SIGKILL);
  cluster.Stop(0, SIGTERM);
  EXPECT_EQ(BalanceOf(*ledger, "a"), kMaxAmount - taken);

  // A node that is behind what the log holds can't lead.
  cluster.Stop(2, SIGTERM);
  std::filesystem::remove_all(cluster.data(1));
  const ChildProcess behind(Words{kProgram, "serve"} + cluster.serve_flags(1), {},
                            cluster.data(1) + ".log");
  EXPECT_TRUE(
      Eventually([&] { return cluster.log(1).find("has left etcd") != std::string::npos; }));
  EXPECT_HAS(cluster.Get(1, "/healthz"), "503");
}

TEST(Cluster, EtcdAndTheNodesMayUseTlsAndCredentials) {
  const Certificate certificate("IP:127.0.1.1,IP:127.0.1.2,IP:127.0.2.1,IP:127.0.2.2");
  TestCluster cluster(
      1,
      {"--cert-file", certificate.file, "--key-file", certificate.key, "--client-cert-auth",
       "--trusted-ca-file", certificate.file, "--bcrypt-cost", "4"},
      "https");
  const Words etcdctl = {
      "env",          "no_proxy=*",     "etcdctl", "--endpoints",    cluster.etcd_urls(),
      "--cacert",     certificate.file, "--cert",  certificate.file, "--key",
      certificate.key};
  for (const Words& words : std::vector<Words>{
           {"user", "add", "root:root-secret"},
           {"user", "add", "ledger:ledger-secret"},
           {"role", "add", "ledger"},
           {"role", "grant-permission", "ledger", "--prefix", "readwrite", "hotledger/test/"},
           {"user", "grant-role", "ledger", "ledger"},
           {"auth", "enable"}}) {
    ASSERT_EQ(RunProgram(etcdctl + words).status, 0) << words[0];
  }
  const std::string password = certificate.scratch / "password";
  cluster.node_flags =
      certificate.serving() + Words{"--tls-ca",       certificate.file,       "--etcd-ca",
                                    certificate.file, "--etcd-cert",          certificate.file,
                                    "--etcd-key",     certificate.key,        "--etcd-user",
                                    "ledger",         "--etcd-password-file", password};
  WriteFile(password, "wrong-secret\n");
  const std::string refusal = RefusalOf(cluster, 0);
  EXPECT_HAS(refusal, "invalid user ID or password");
  EXPECT_EQ(refusal.find("secret"), std::string::npos);

  // Entries from before the cluster was founded reach a standby only from the leader.
  WriteFile(password, "ledger-secret\r\n");
  Hotledger({"open", "a", "--data", cluster.data(0)});
  cluster.Start(0);
  cluster.Start(1);
  const Words location = {"--server", cluster.addresses(), "--tls-ca", certificate.file};
  ASSERT_EQ(Hotledger(Words{"credit", "a", "7", "--key", "k"} + location).status, 0);
  EXPECT_TRUE(Eventually([&] {
    return Hotledger(Words{"status", "--json"} + location).output.find(R"("log_bytes":0)") !=
           std::string::npos;
  }));
  // A restart makes etcd forget its sessions.
  cluster.KillMember(0);
  cluster.StartMember(0);
  cluster.Stop(0, SIGKILL);
  EXPECT_HAS(Hotledger(Words{"balance", "a", "--json", "--timeout", "30"} + location).output,
             R"("balance":7)");
}

}  // namespace
}  // namespace hotledger
