#include <boost/json/parse.hpp>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "tests/support/program.h"

namespace hotledger {
namespace {

constexpr const char* kBench = HOTLEDGER_BIN_DIR "/hotledger-bench";

std::vector<boost::json::value> BenchResults(const Words& flags) {
  const Outcome outcome = RunProgram(Words{kBench, "--json"} + flags);
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  std::vector<boost::json::value> results;
  for (const std::string& line : Words(absl::StrSplit(outcome.output, '\n', absl::SkipEmpty())))
    results.push_back(boost::json::parse(line));
  return results;
}

TEST(Bench, EveryWorkloadAndTargetPassesItsAudit) {
  const ScratchFolder scratch;
  const Words small = {kBench, "--json",     "--count", "3001",      "--depth",
                       "50",   "--accounts", "500",     "--history", "4000"};
  const Words all = {"--workload", "hot,spread,gift,hold,refund,sold-out,retry,mixed"};
  for (const auto& [flags, results] : std::vector<std::pair<Words, size_t>>{
           {all, 8},
           {all + Words{"--data", scratch / "ledger", "--shards", "2"}, 8},
           {{"--replicated", "--workload", "hot,gift"}, 2},
           {{"--interface", "resp,http", "--workload", "gift,hold,retry,mixed"}, 8},
           {{"--interface", "binary,client,resp,http", "--rate", "50000"}, 4},
           {{"--workload", "hot,spread", "--beside", "redis", "--interface", "embedded,apply"}, 6},
           {{"--workload", "hot,sold-out", "--beside",
             "postgres-update,postgres-lock,postgres-version"},
            8}}) {
    const Outcome outcome = RunProgram(small + flags);
    ASSERT_EQ(outcome.status, 0) << outcome.errors;
    const Words lines = absl::StrSplit(outcome.output, '\n', absl::SkipEmpty());
    ASSERT_EQ(lines.size(), results);
    for (const std::string& line : lines)
      EXPECT_HAS(line, R"("count":3001,"shed":0,"rounds":1,"per_second":)");
  }
}

TEST(Bench, ItsAuditNoticesMoneyThatItsRepliesDoNotExplain) {
  const TestDaemon daemon;
  const std::jthread meddler([ledger = daemon.Client()](const std::stop_token& stop) {
    for (int key = 0; !stop.stop_requested(); ++key)
      ledger->Run(Deduct{std::to_string(key), "bench:hot", 1});
  });
  const Outcome outcome = RunProgram(Words{kBench, "--count", "200000"} + daemon.location());
  EXPECT_EQ(outcome.status, 1);
  EXPECT_HAS(outcome.errors, "the audit of hotledger failed: bench:hot");
}

TEST(Bench, AFixedRateEndsWhenItsDaemonDies) {
  const ScratchFolder scratch;
  const Daemon daemon =
      Daemon::Start(kProgram, {"--data", scratch / "ledger", "--listen", "127.0.0.1:0"}, kToken,
                    scratch / "log")
          .value();
  const std::jthread killer([&] {
    const auto ledger = Connect(daemon.address, {.token = kToken}).value();
    Eventually([&] { return ledger->Run(Statement{"bench:hot"}).lines.size() > 10; });
    kill(daemon.process->pid(), SIGKILL);
  });
  const Outcome outcome = RunProgram({"env", std::string("HOTLEDGER_TOKEN=") + kToken, "timeout",
                                      "40", kBench, "--rate", "5000", "--server", daemon.address});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_HAS(outcome.errors, "the connection broke");
}

TEST(Bench, EveryOpRunsThroughEveryInterface) {
  const auto results = BenchResults({"--every-op", "--interface", "embedded,client,apply,resp,http",
                                     "--count", "400", "--depth", "50", "--accounts", "50",
                                     "--history", "500", "--key-bytes", "100"});
  ASSERT_EQ(results.size(), 16U * 5);
  EXPECT_EQ(results.back().at("workload"), "totals");
  EXPECT_EQ(results.back().at("count"), 400);
}

TEST(Bench, ReadsAreTimedOnWhatTheWorkloadLeft) {
  const Outcome outcome = RunProgram(
      Words{kBench, "--workload", "gift", "--accounts", "40", "--count", "300", "--reads"});
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  for (const char* row : {"sums of bench:fees", "sums by counterparty", "statements, evenly"})
    EXPECT_HAS(outcome.output, row);
}

TEST(Bench, AFlagTakesOnlyADecimalNumberWithinItsBounds) {
  for (const Words& flag : std::vector<Words>{
           {"--rate", "nan"}, {"--timeout", "nan"}, {"--seconds", "1s"}, {"--count", "1e2"}}) {
    const Outcome outcome = RunProgram(Words{kBench} + flag);
    EXPECT_EQ(outcome.status, 2) << flag[0];
    EXPECT_HAS(outcome.errors, flag[0] + ": must be a ");
  }
  EXPECT_EQ(BenchResults({"--count", "010", "--connections", "1"}).at(0).at("count"), 10);
}

TEST(Bench, AFixedRateCountsLatencyFromWhenEachCommandWasDue) {
  // All commands fall due at once but go one at a time, so the last is late by nearly the whole
  // run.
  const auto late =
      BenchResults({"--rate", "1e9", "--count", "500", "--connections", "1", "--depth", "1"}).at(0);
  EXPECT_GT(late.at("p99_us").to_number<double>(),
            0.9e6 * 500 / late.at("per_second").to_number<double>());
  EXPECT_LE(
      BenchResults({"--rate", "1000", "--count", "300"}).at(0).at("per_second").to_number<double>(),
      1004);
}

TEST(Bench, ARampStopsAtTheKneeAndIsPlotted) {
  const TestDaemon daemon;
  const ScratchFolder scratch;
  daemon.Tell({"flow", "--rate", "20000"});
  const auto results = BenchResults(
      Words{"--ramp", "--seconds", "0.2", "--p99-ms", "5000", "--report", scratch / "report"} +
      daemon.location());
  const auto knee = results.back().at("knee").to_number<double>();
  EXPECT_GT(knee, 0);
  EXPECT_LT(knee, 60'000);
  EXPECT_LT(results.back().at("suggested_rate").to_number<double>(), knee);
  EXPECT_HAS(ReadFile(scratch / "report/latency.svg"), "<polyline");
  EXPECT_HAS(ReadFile(scratch / "report/report.html"), ReadFile(scratch / "report/throughput.svg"));
}

}  // namespace
}  // namespace hotledger
