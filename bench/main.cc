// The command line of hotledger-bench.

#include <algorithm>
#include <exception>

#include "bench/child_process.h"
#include "bench/plan.h"
#include "bench/target.h"
#include "tools/cli/flags.h"

namespace hotledger {
namespace {

Exit Main(int argc, char** argv) {
  SetUpProcess();
  CLI::App app(
      "Measures a ledger, and audits it against its replies after every run. Without --data or "
      "--server it starts a daemon of its own. What it writes stays in the ledger for good, under "
      "the asset \"bench\", so don't point it at one that matters.",
      "hotledger-bench");
  app.option_defaults()->always_capture_default();
  const auto from_one_to = [](int64_t most) { return Between(int64_t{1}, most); };
  Plan plan;
  AddLocationFlags(app, plan.location)->require_option(0, 1);
  app.get_option("--shards")->remove_needs(app.get_option("--data"));
  app.add_option("--workload", plan.workloads, "One or more, with commas; see docs/performance.md")
      ->delimiter(',')
      ->check(CLI::IsMember(std::vector<std::string>(kMixNames.begin(), kMixNames.end())));
  app.add_option("--connections", plan.shape.connections, "Sockets, or threads if embedded")
      ->transform(from_one_to(10'000));
  app.add_option("--depth", plan.shape.depth, "Commands in flight on each")
      ->transform(from_one_to(65'536));
  app.add_option("--count", plan.shape.count, "Commands in a run")
      ->transform(from_one_to(kMaxAmount));
  app.add_option("--seconds", plan.shape.seconds, "End a run early, after this long")
      ->transform(Between(0.0, 1e9));
  app.add_option("--rounds", plan.rounds, "Alternate this many runs of each, and show the median")
      ->transform(from_one_to(1000));
  app.add_option("--accounts", plan.crowd, "For spread, gift, grants, group and mixed")
      ->transform(from_one_to(1 << 30));
  app.add_option("--grants", plan.grants, "For grants: how many each account has")
      ->transform(from_one_to(10'000));
  app.add_option("--grant-amount", plan.grant_amount,
                 "For grants: the size of each, of which a deduct takes 3")
      ->transform(from_one_to(kOpeningBalance));
  app.add_option("--history", plan.history, "Old entries, for refund, retry and --every-op")
      ->transform(from_one_to(kMaxAmount));
  app.add_option("--rate", plan.shape.rate,
                 "Offer this many a second, and count latency from when each is due")
      ->transform(Between(0.0, 1e9));
  app.add_option("--beat-us", plan.shape.beat_us,
                 "At a fixed rate, a socket sends what is due this often; the wait counts")
      ->transform(from_one_to(100'000));
  app.add_option("--interface,--door", plan.protocols,
                 "One or more; client is the C++ client, with a thread for each connection")
      ->delimiter(',')
      ->check(CLI::IsMember({"binary", "client", "apply", "resp", "http", "embedded"}))
      ->excludes(app.get_option("--data"));
  app.add_option("--resp", plan.resp, "The server's RESP address")
      ->type_name("HOST:PORT")
      ->needs(app.get_option("--server"));
  app.add_option("--http", plan.http, "The server's HTTP address")
      ->type_name("HOST:PORT")
      ->needs(app.get_option("--server"));
  app.add_flag("--read-history", plan.read_history,
               "Also time statements and past balances meanwhile");
  app.add_flag("--quiet-account", plan.quiet_account,
               "Also time a trickle of deducts on another account meanwhile")
      ->excludes("--read-history");
  app.add_option("--beside", plan.peers,
                 "Also start and measure these; redis-lossy syncs once a second")
      ->delimiter(',')
      ->check(CLI::IsMember(
          {"redis", "redis-lossy", "postgres-update", "postgres-lock", "postgres-version"}));
  app.add_option("--peer-seconds", plan.peer_seconds, "End a peer's run after this long")
      ->transform(Between(0.0, 1e9));
  app.add_option("--tigerbeetle", plan.tigerbeetle,
                 "Also run the benchmark of this TigerBeetle binary")
      ->check(CLI::ExistingFile.description(""))
      ->type_name("FILE");
  app.add_option("--key-bytes", plan.key_bytes, "The length of each key; 36 is a UUID")
      ->transform(Between(20, 128));
  app.add_flag("--every-op", plan.every_op,
               "In place of workloads, time each op alone through each --interface")
      ->excludes("--workload", "--tigerbeetle");
  app.add_flag("--stalls", plan.stalls,
               "In place of workloads, time a quiet account under mass expiries and greedy readers")
      ->excludes("--workload", "--every-op", "--tigerbeetle", "--beside", "--data", "--server");
  app.add_flag("--replicated", plan.replicated,
               "Keep three copies: start a cluster with its etcd, and give Redis (7.2 or later) "
               "and TigerBeetle two replicas each")
      ->excludes("--data", "--server", "--stalls");
  app.add_flag("--ramp", plan.ramp,
               "Then raise a fixed rate step by step, find the knee, and suggest a rate limit")
      ->excludes("--rate", "--every-op");
  app.add_option("--p99-ms", plan.p99_ms, "The most that the ramp accepts")
      ->transform(Between(0.001, 1e9));
  app.add_option("--report", plan.report, "Write plots and report.html here")->type_name("DIR");
  app.add_option("--scratch", plan.scratch, "Where the servers that it starts keep their files")
      ->check(CLI::ExistingDirectory);
  app.add_flag("--json", plan.json, "Print one JSON object for each target and workload");
  app.add_flag("--reads", plan.reads,
               "Then time sums on the busiest account, and statements of the --accounts")
      ->excludes("--json", "--stalls");
  app.add_option("--streams", plan.streams,
                 "In place of workloads, time this many event streams, one for each room, under "
                 "gifts at --rate")
      ->transform(from_one_to(10'000))
      ->excludes("--workload", "--every-op", "--stalls", "--tigerbeetle", "--beside", "--data",
                 "--json", "--ramp", "--reads", "--report", "--tls", "--tls-ca");
  if (const std::optional<Exit> early = ParseFlags(app, argc, argv)) return *early;

  const absl::Status status = RunPlan(plan);
  return ReportDamage(Interrupted() ? absl::UnavailableError("interrupted") : status);
}

}  // namespace
}  // namespace hotledger

int main(int argc, char** argv) {
  try {
    return static_cast<int>(hotledger::Main(argc, argv));
  } catch (const std::exception& error) {
    return static_cast<int>(hotledger::Report(absl::UnavailableError(error.what())));
  }
}
