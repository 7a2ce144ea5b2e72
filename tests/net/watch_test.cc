// The metrics, `hotledger status` and the console.

#include <boost/json/parse.hpp>

#include "tests/support/program.h"
#include "tests/support/raw_socket.h"
#include "tests/support/small_disk.h"
#include "tests/support/sql_server.h"
#include "tests/support/test_cluster.h"

namespace hotledger {
namespace {

const Words kWatchedOnTestClock = kAllProtocols + Words{"--test-clock", "2027-01-02T08:00:00Z"};

std::string MetricOf(const TestDaemon& daemon, std::string_view name) {
  const std::string all = Exchange(daemon.http(), "GET /metrics HTTP/1.1\r\n\r\n");
  const size_t start = all.find(' ', all.find(fmt::format("\nhotledger_{} ", name))) + 1;
  return all.substr(start, all.find('\n', start) - start);
}

std::string SendReport(const TestDaemon& daemon, const std::string& request,
                       const std::string& token = kToken) {
  return Exchange(daemon.http(), HttpPost(request, token, "/v1/control"));
}

TEST(Watch, TheAgeOfABackupSurvivesACrashAndNotARestore) {
  TestDaemon daemon(kWatchedOnTestClock);
  const ScratchFolder scratch;
  Fund(*daemon.Client(), "a", 5);
  WriteFile(scratch / "file", "");
  EXPECT_NE(Hotledger(Words{"backup", scratch / "file"} + daemon.location()).status, 0);
  EXPECT_EQ(MetricOf(daemon, "backup_age_seconds"), "+Inf");

  const Outcome backup = RunProgram(Words{kProgram, "backup", scratch / "copy"} + daemon.location(),
                                    "", daemon.AddToken("nightly", "read", {"--ops", "backup"}));
  EXPECT_EQ(backup.errors, "");
  daemon.Stop(SIGKILL);
  daemon.Start();
  daemon.Tell({"advance-clock", "7200000"});
  EXPECT_NEAR(std::stod(MetricOf(daemon, "backup_age_seconds")), 7230, 30);
  EXPECT_EQ(MetricOf(daemon, "backup_seq"), "2");
  EXPECT_HAS(daemon.Tell({"status"}), "backup   holds up to entry 2, and began 2h");

  daemon.Tell({"backup", scratch / "copy"});
  EXPECT_LT(std::stod(MetricOf(daemon, "backup_age_seconds")), 60);
  daemon.Stop(SIGTERM);
  std::filesystem::remove_all(daemon.data());
  EXPECT_EQ(Hotledger({"restore", scratch / "copy", "--with-tokens", "--data", daemon.data(),
                       "--test-clock", "2027-01-02T08:00:00Z"})
                .status,
            0);
  daemon.Start();
  EXPECT_EQ(MetricOf(daemon, "backup_age_seconds"), "+Inf");
}

TEST(Watch, AStoppedMirrorStaysBehindUntilItIsForgotten) {
  const SqlServer sql("postgresql");
  TestDaemon daemon(kWatchedOnTestClock);
  const ScratchFolder scratch;
  Fund(*daemon.Client(), "a", 5);
  const Words mirror = {"mirror", sql.url()};
  daemon.Tell(mirror + Words{"--once"});
  EXPECT_EQ(MetricOf(daemon, "mirrors"), "0");
  {
    const ChildProcess live(
        Words{kProgram} + mirror + daemon.location(),
        {"HOTLEDGER_TOKEN=" + daemon.AddToken("reports", "read", {"--ops", "feed"})},
        scratch / "log");
    ASSERT_TRUE(Eventually([&] { return MetricOf(daemon, "mirrors") == "1"; }));
    daemon.Tell({"status"});  // This is answered after the report has been stored.
  }
  daemon.Stop(SIGKILL);
  daemon.Start();
  daemon.Tell({"advance-clock", "7200000"});
  Fund(*daemon.Client(), "b", 5);
  daemon.Tell(mirror + Words{"--once", "--name", "nightly"});
  EXPECT_EQ(MetricOf(daemon, "mirrors"), "2");
  EXPECT_EQ(MetricOf(daemon, "mirror_lag_entries"), "3");
  EXPECT_NEAR(std::stod(MetricOf(daemon, "mirror_lag_seconds")), 7230, 30);
  EXPECT_HAS(daemon.Tell({"status"}), "mirror   reports is 3 entries and 2h");

  daemon.Tell({"forget-mirror", "reports"});
  EXPECT_EQ(MetricOf(daemon, "mirror_lag_entries"), "0");
  EXPECT_LT(std::stod(MetricOf(daemon, "mirror_lag_seconds")), 60);
  EXPECT_HAS(daemon.Tell({"changes"}), "forget_mirror");
  EXPECT_EQ(Hotledger(Words{"forget-mirror", "reports"} + daemon.location()).status, 1);
}

TEST(Watch, AReportOfACopyNeedsItsRightsAndSoundFields) {
  const TestDaemon daemon(kWatchedOnTestClock);
  const std::string tenant = daemon.AddToken("red", "admin", {"--tenant", "red:"});
  const std::string shop = daemon.AddToken("shop", "spend", {"--ops", "deduct,control"});
  for (const std::string& token : {tenant, shop}) {
    for (const char* request :
         {R"({"op":"backed_up","seq":0,"age_ms":0})", R"({"op":"mirrored","seq":0,"age_ms":0})",
          R"({"op":"forget_mirror","name":"a"})"}) {
      EXPECT_HAS(SendReport(daemon, request, token), "unauthorized");
    }
  }
  for (const char* fields :
       {R"("seq":1,"age_ms":0)", R"("seq":0,"age_ms":-1)", R"("seq":0)",
        R"("seq":0,"age_ms":0,"name":"")", R"("seq":0,"age_ms":0,"time":"soon")"}) {
    EXPECT_HAS(SendReport(daemon, fmt::format(R"({{"op":"mirrored",{}}})", fields)), "invalid");
  }
  EXPECT_EQ(MetricOf(daemon, "mirrors"), "0");

  const auto report = [&](int name) {
    return SendReport(daemon, fmt::format(R"({{"op":"mirrored","name":"secret-{}","seq":0,)"
                                          R"("age_ms":5000,"time":"2027-01-02T07:59:00Z"}})",
                                          name));
  };
  for (int name = 0; name < 64; ++name) EXPECT_HAS(report(name), R"("ok")");
  EXPECT_HAS(report(64), "already watches 64 mirrors");
  EXPECT_HAS(report(0), R"("ok")");
  EXPECT_EQ(MetricOf(daemon, "mirror_lag_seconds"), "60");
  for (const std::string& seen : {Exchange(daemon.http(), "GET /metrics HTTP/1.1\r\n\r\n"),
                                  SendReport(daemon, R"({"op":"status"})", tenant)}) {
    EXPECT_EQ(seen.find("secret"), std::string::npos);
  }
}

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
