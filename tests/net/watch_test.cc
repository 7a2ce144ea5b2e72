// The metrics, `hotledger status` and the console.

#include <boost/json/parse.hpp>

#include "tests/support/program.h"
#include "tests/support/raw_socket.h"
#include "tests/support/small_disk.h"
#include "tests/support/test_cluster.h"

namespace hotledger {
namespace {

TEST(Watch, TheMetricsCountEveryOutcomeAndPassPromtool) {
  const TestDaemon daemon(kAllProtocols);
  const auto ledger = daemon.Client();
  Fund(*ledger, "secret-name", 1);
  RunAll(*ledger, {Deduct{"1", "secret-name", 1}, Deduct{"1", "secret-name", 1},
                   Deduct{"2", "secret-name", 1}});
  RunAll(*ledger, {Expire{"h"}, ExpireGrant{"g"}});
  Exchange(daemon.resp(), RespAuth() + "LEDGER {}\r\n");
  Exchange(daemon.http(), HttpPost(R"({"op":"open","account":"b"})", daemon.AddToken("r", "read")));

  const std::string response = Exchange(daemon.http(), "GET /metrics HTTP/1.1\r\n\r\n");
  const std::string metrics = response.substr(response.find("\r\n\r\n") + 4);
  for (const char* line :
       {R"(commands_total{op="deduct",status="ok"} 2)",
        R"(commands_total{op="deduct",status="insufficient_funds"} 1)",
        R"(commands_total{op="expire",status="invalid"} 2)",
        R"(commands_total{op="none",status="invalid"} 1)",
        R"(commands_total{op="open",status="unauthorized"} 1)", "replays_total 1",
        "latency_seconds_count 8", "group_entries_sum 4", R"(group_entries_bucket{le="1"} 2)",
        "last_seq 4", "accounts 1", "in_flight_commands 0", "serving 1"}) {
    EXPECT_HAS(metrics, fmt::format("\nhotledger_{}\n", line));
  }
  EXPECT_EQ(metrics.find("secret"), std::string::npos);
  const Outcome checked = RunProgram({"promtool", "check", "metrics"}, metrics);
  EXPECT_EQ(checked.status, 0) << checked.errors;
}

TEST(Watch, StatusFindsTheHottestAccountsAmongMany) {
  const TestDaemon daemon;
  const auto ledger = daemon.Client();
  for (int round = 0; round < 1000; ++round) {
    Batch batch;
    for (int i = 0; i < 100; ++i) {
      batch.Add(Balance{i % 10 < 3    ? "first"
                        : i % 10 == 3 ? "second"
                                      : std::to_string(round * 100 + i)});
    }
    ledger->Run(std::move(batch));
  }
  const boost::json::value status = boost::json::parse(daemon.Tell({"status", "--json"}));
  EXPECT_EQ(status.at_pointer("/recent/hottest/0/account"), "first");
  EXPECT_EQ(status.at_pointer("/recent/hottest/1/account"), "second");
  EXPECT_NEAR(status.at_pointer("/recent/hottest/0/commands").to_number<double>() /
                  status.at_pointer("/recent/outcomes/unknown_account").to_number<double>(),
              0.3, 0.05);
  const std::string text = daemon.Tell({"status"});
  for (const char* part : {"0 entries", "p99", "unknown_account", "HOTTEST ACCOUNTS", "\nfirst "})
    EXPECT_HAS(text, part);
}

TEST(Watch, AGroupCountsOnceForEachAccountOfItsSteps) {
  const TestDaemon daemon;
  daemon.Client()->Run(
      Atomic{"g", {Open{"a"}, Open{"b"}, Transfer{.legs = {{kOutside, "a", 2}, {"a", "b", 1}}}}});
  EXPECT_HAS(daemon.Tell({"status", "--json"}),
             R"("hottest":[{"account":"a","commands":1},{"account":"b","commands":1}])");
}

// Runs tests/clients/console_NAME.js in Chromium. Its screenshots are left beside the programs.
void ExpectInABrowser(const std::string& name, const std::string& url, const Words& more = {}) {
  const Outcome outcome =
      RunProgram(Words{"node", HOTLEDGER_SOURCE_DIR "/tests/clients/console_" + name + ".js", url,
                       HOTLEDGER_BIN_DIR} +
                 more);
  EXPECT_EQ(outcome.status, 0) << outcome.output << outcome.errors;
}

TEST(Console, AnswersASupportDesksQuestions) {
  const ScratchFolder scratch;
  const TestDaemon daemon(kAllProtocols + Words{"--test-clock", "2030-01-01T09:00:00Z", "--archive",
                                                scratch / "archive"});
  ExpectInABrowser("desk", "http://" + daemon.http());
}

TEST(Console, CopesWithRacesFloodsAndOutages) {
  const TestDaemon daemon(kAllProtocols);
  ExpectInABrowser("races", "http://" + daemon.http());
}

TEST(Console, WorksOverTlsOnAFullDisk) {
  const SmallDisk disk;
  if (!disk.mounted()) GTEST_SKIP() << "this system allows no user namespaces";
  const Words folder = {"--data", disk / "ledger"};
  ASSERT_EQ(disk.Hotledger(Words{"open", "ann"} + folder).status, 0);
  ASSERT_EQ(disk.Hotledger(Words{"credit", "ann", "750", "--key", "top-up"} + folder).status, 0);
  disk.LeaveFree(1024);
  const ScratchFolder scratch;
  const Certificate certificate;
  const Daemon daemon = Daemon::Start(disk.program(),
                                      folder + Words{"--listen", "127.0.0.1:0"} + kAllProtocols +
                                          certificate.serving(),
                                      kToken, scratch / "log")
                            .value();
  ExpectInABrowser("full_disk", "https://" + daemon.http);
}

TEST(Console, OnAStandbyNamesTheLeader) {
  TestCluster cluster(1);
  cluster.Start(0);
  ASSERT_EQ(cluster.Leader(), 0);
  cluster.Start(1);
  ExpectInABrowser("standby", "http://" + cluster.http(1),
                   {cluster.address(0), "http://" + cluster.http(0)});
}

}  // namespace
}  // namespace hotledger
