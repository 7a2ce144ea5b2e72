#include "bench/plan.h"

#include <fmt/core.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "bench/child_process.h"
#include "bench/local_cluster.h"
#include "bench/reads.h"
#include "bench/report.h"
#include "bench/stalls.h"
#include "bench/streams.h"
#include "bench/studies.h"
#include "bench/tigerbeetle.h"
#include "engine/base/check.h"
#include "engine/base/random_word.h"

namespace hotledger {
namespace {

// The suggested rate limit is this share of the highest rate that met the p99, which leaves a
// margin for when the machine is slower.
constexpr double kSuggestedShare = 0.8;

// Without --replicated, the result has one node and no etcd.
absl::StatusOr<LocalCluster> StartOwnDaemons(const ScratchFolder& scratch, Plan& plan) {
  Location& location = plan.location;
  const std::string token = fmt::format("{:016x}{:016x}", RandomWord(), RandomWord());
  location.token_file = scratch / "token";
  std::ofstream(location.token_file) << token;
  std::vector<std::string> flags = {"--listen",    "127.0.0.1:0", "--resp",
                                    "127.0.0.1:0", "--http",      "127.0.0.1:0"};
  if (plan.stalls) flags.insert(flags.end(), {"--test-clock", "2030-01-01"});
  if (location.shards != 0)
    flags.insert(flags.end(), {"--shards", std::to_string(location.shards)});
  LocalCluster cluster;
  if (plan.replicated) {
    ASSIGN_OR_RETURN(cluster, LocalCluster::Start(scratch, flags, token));
  } else {
    flags.insert(flags.end(), {"--data", scratch / "ledger"});
    ASSIGN_OR_RETURN(cluster.nodes.emplace_back(),
                     Daemon::Start(SiblingProgram(), flags, token, scratch / "daemon.log"));
  }
  const Daemon& daemon = cluster.nodes.front();
  location.server = daemon.address;
  plan.resp = daemon.resp;
  plan.http = daemon.http;
  return cluster;
}

absl::StatusOr<Targets> MakeTargets(const Plan& plan, const ScratchFolder& scratch) {
  Targets targets;
  const std::string binary = plan.location.server.substr(0, plan.location.server.find(','));
  for (const std::string& protocol : plan.protocols) {
    if (plan.replicated && protocol == "embedded")
      return absl::InvalidArgumentError("an embedded ledger can't be --replicated");
    Location location = plan.location;
    if (protocol == "embedded") {
      location.server.clear();
      location.data = scratch / "embedded";
    }
    const std::string& address = protocol == "resp"   ? plan.resp
                                 : protocol == "http" ? plan.http
                                                      : binary;
    ASSIGN_OR_RETURN(targets.emplace_back(), LedgerTarget(location, protocol, address));
  }
  for (const std::string& peer : plan.peers) {
    if (plan.replicated && peer != "redis")
      return absl::InvalidArgumentError("with --replicated, --beside takes only redis");
    ASSIGN_OR_RETURN(targets.emplace_back(),
                     peer.starts_with("postgres")
                         ? PostgresTarget(plan.scratch, peer)
                         : RedisTarget(scratch / peer, peer == "redis" ? "always" : "everysec",
                                       plan.replicated));
  }
  return targets;
}

// Runs the plan's main study, with its probe beside it.
absl::StatusOr<std::vector<Series>> Study(const Plan& plan, const Workload& workload,
                                          const Targets& targets, ProbeTimes& times) {
  // The probe's own connection, on which a rate limit refuses commands rather than delays them.
  std::unique_ptr<Ledger> aside;
  if (plan.quiet_account && !plan.location.server.empty()) {
    Location location = plan.location;
    location.in_order = false;
    ASSIGN_OR_RETURN(aside, OpenOrConnect(location, /*create=*/false));
  }
  absl::Status probed;
  std::jthread prober([&](const std::stop_token& stop) {
    Ledger& ledger = aside != nullptr ? *aside : *targets.front()->ledger();
    if (plan.read_history) probed = ProbeHistory(ledger, plan.crowd, stop, times);
    if (plan.quiet_account) probed = ProbeQuietAccount(ledger, stop, times);
  });
  auto all = plan.every_op ? EveryOp(plan, workload, targets) : Compare(plan, workload, targets);
  prober = {};
  RETURN_IF_ERROR(probed);
  return all;
}

std::string AdviceText(const Plan& plan, const Ramp& ramp) {
  const double limit = ramp.knee * kSuggestedShare;
  if (plan.json)
    return fmt::format(R"({{"knee":{:.0f},"suggested_rate":{:.0f}}})"
                       "\n",
                       ramp.knee, limit);
  if (ramp.knee == 0) return fmt::format("No step kept p99 within {} ms.\n", plan.p99_ms);
  return fmt::format(
      "It keeps up with {:.0f} a second with p99 within {} ms. With headroom: hotledger flow "
      "--rate {:.0f}\n",
      ramp.knee, plan.p99_ms, limit);
}

}  // namespace

absl::Status RunPlan(Plan plan) {
  const ScratchFolder scratch(plan.scratch);
  LocalCluster daemons;
  if (plan.location.data.empty() && plan.location.server.empty()) {
    CatchInterrupt();
    ASSIGN_OR_RETURN(daemons, StartOwnDaemons(scratch, plan));
  }
  if (plan.stalls) return RunStalls(plan);
  if (plan.streams != 0) return RunStreams(plan);
  if (plan.reads) plan.location.timeout_s = 600;  // A scan of a long history takes a while.
  std::error_code error;
  if (!plan.report.empty()) std::filesystem::create_directories(plan.report, error);
  if (error) {
    return absl::InvalidArgumentError(fmt::format(
        "--report needs a folder, but {} can't be one: {}", plan.report, error.message()));
  }
  ASSIGN_OR_RETURN(Targets targets, MakeTargets(plan, scratch));
  ASSIGN_OR_RETURN(const Workload workload, Prepare(plan, targets));

  ProbeTimes times;
  ASSIGN_OR_RETURN(std::vector<Series> all, Study(plan, workload, targets, times));
  targets.resize(1);  // Stop the other targets: an idle peer still does background work.
  Ramp ramp;
  if (plan.ramp) {
    SettleDisk(plan);
    ASSIGN_OR_RETURN(ramp,
                     RampUp(plan, workload, *targets.front(), all.front().Median().per_second));
  }
  if (!plan.tigerbeetle.empty()) {
    if (!plan.reads) daemons = {};  // An idle cluster would still take CPU time from the peer.
    RETURN_IF_ERROR(RunTigerBeetle(plan, scratch / "tigerbeetle", all));
  }

  RETURN_IF_ERROR(Print(plan.every_op && !plan.json ? GridText(all) : ResultsText(all, plan.json)));
  RETURN_IF_ERROR(Print(ProbesText(times, plan.json)));
  if (plan.ramp)
    RETURN_IF_ERROR(Print(ResultsText(ramp.steps, plan.json) + AdviceText(plan, ramp)));
  if (plan.reads) RETURN_IF_ERROR(TimeReads(plan, workload, *targets.front()->ledger()));
  if (!plan.report.empty()) RETURN_IF_ERROR(WriteReport(plan.report, all, ramp.steps));
  if (plan.json) return absl::OkStatus();
  return Print(plan.tigerbeetle.empty()
                   ? "Every run passed its audit.\n"
                   : "Every run passed its audit, but TigerBeetle's, which have none.\n");
}

}  // namespace hotledger
