#include "bench/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>

#include "bench/child_process.h"
#include "bench/probes.h"
#include "bench/target.h"
#include "engine/check.h"
#include "engine/random_word.h"
#include "engine/tuning.h"
#include "tools/table.h"

namespace hotledger {
namespace {

struct Round {
  int64_t answered = 0;
  int64_t shed = 0;
  double per_second = 0;
  double p50_us = 0;
  double p99_us = 0;
  double p999_us = 0;
  std::vector<int64_t> each_second;
};

// One workload on one target.
struct Series {
  // By rate.
  const Round& Median() {
    std::sort(rounds.begin(), rounds.end(),
              [](const Round& a, const Round& b) { return a.per_second < b.per_second; });
    return rounds[(rounds.size() - 1) / 2];
  }

  Target* target;
  Workload workload;
  Shape shape;
  std::vector<Round> rounds{};
};

std::string_view NameOf(Mix mix) { return kMixNames.at(static_cast<size_t>(mix)); }

absl::StatusOr<Round> RunAudited(Target& target, const Workload& workload, const Shape& shape,
                                 std::string_view label) {
  ASSIGN_OR_RETURN(const std::vector<Position> before, target.Positions(workload.accounts()));
  Trial trial(workload, shape, fmt::format("{} {}", target.name(), label));
  target.Drive(trial);
  trial.Finish();
  RETURN_IF_ERROR(trial.failure());

  ASSIGN_OR_RETURN(const std::vector<Position> after, target.Positions(workload.accounts()));
  for (size_t account = 0; account < after.size(); ++account) {
    const Position told = {before[account].balance + trial.changes()[account].balance,
                           before[account].held + trial.changes()[account].held};
    if (after[account] == told) continue;
    return absl::DataLossError(fmt::format(
        "the audit of {} failed: {} has {} with {} held, but the replies add up to {} with {} held",
        target.name(), AccountName().Of(static_cast<int32_t>(account)), after[account].balance,
        after[account].held, told.balance, told.held));
  }
  RETURN_IF_ERROR(target.CheckRecords(trial));
  const Histogram& latencies = trial.latencies();
  return Round{trial.answered(),           trial.shed(),
               trial.per_second(),         latencies.PercentileUs(50),
               latencies.PercentileUs(99), latencies.PercentileUs(99.9),
               trial.each_second()};
}

// Opens and funds the accounts, and writes the old entries that some workloads need.
absl::Status Prepare(Target& target, const std::vector<Series>& all) {
  int32_t accounts = 0;
  const Workload* with_history = nullptr;
  for (const Series& series : all) {
    if (series.target != &target) continue;
    accounts = std::max(accounts, series.workload.accounts());
    if (series.workload.needs_history()) with_history = &series.workload;
  }
  RETURN_IF_ERROR(target.Fund(accounts));
  if (with_history == nullptr || &target != all.front().target) return absl::OkStatus();
  // More follow, to push the last of them out of the table of recent keys.
  const int64_t count =
      with_history->history + std::min(with_history->history, 2 * Tuning{}.key_table_size);
  return RunAudited(target, with_history->History(), {.count = count}, "history").status();
}

absl::Status PrintResults(std::vector<Series>& all, bool json) {
  Table table({"TARGET", "WORKLOAD", "SHAPE", ">COMMANDS", ">SHED", ">PER SECOND", ">P50 US",
               ">P99 US", ">P99.9 US", ">FIRST ROW / THIS"});
  std::string lines;
  const double first = all.front().Median().per_second;
  for (Series& series : all) {
    const Round& round = series.Median();
    const auto whole = [](double value) { return fmt::format("{:.0f}", value); };
    table.AddRow({series.target->name(), std::string(NameOf(series.workload.mix)),
                  fmt::format("{} x {}", series.shape.connections, series.shape.depth),
                  std::to_string(round.answered), round.shed == 0 ? "" : std::to_string(round.shed),
                  whole(round.per_second), whole(round.p50_us), whole(round.p99_us),
                  whole(round.p999_us),
                  all.size() > 1 ? fmt::format("{:.2f}", first / round.per_second) : ""});
    lines += fmt::format(
        R"({{"target":"{}","workload":"{}","connections":{},"depth":{},"count":{},"shed":{},"rounds":{},)"
        R"("per_second":{:.0f},"p50_us":{:.1f},"p99_us":{:.1f},"p999_us":{:.1f},"audit":"ok",)"
        R"("each_second":[{}]}})"
        "\n",
        series.target->name(), NameOf(series.workload.mix), series.shape.connections,
        series.shape.depth, round.answered, round.shed, series.rounds.size(), round.per_second,
        round.p50_us, round.p99_us, round.p999_us, fmt::join(round.each_second, ","));
  }
  return Print(json ? lines : table.Text() + "Every run passed its audit.\n");
}

absl::Status PrintProbeTimes(const ProbeTimes& times, bool json) {
  Table table({"PROBE", ">COUNT", ">P50 US", ">P99 US"});
  std::string lines;
  for (const auto& [probe, latencies] : times) {
    const std::string p50 = fmt::format("{:.0f}", latencies.PercentileUs(50));
    const std::string p99 = fmt::format("{:.0f}", latencies.PercentileUs(99));
    table.AddRow({probe, std::to_string(latencies.count()), p50, p99});
    lines += fmt::format(R"({{"probe":"{}","count":{},"p50_us":{},"p99_us":{}}})"
                         "\n",
                         probe, latencies.count(), p50, p99);
  }
  return Print(json ? lines : table.Text());
}

absl::StatusOr<std::vector<Series>> AllSeries(const Plan& plan,
                                              const std::vector<std::unique_ptr<Target>>& targets) {
  std::vector<Series> all;
  Workload workload{.crowd = plan.crowd, .history_seed = RandomWord(), .history = plan.history};
  for (const std::string& name : plan.workloads) {
    const auto* found = std::find(kMixNames.begin(), kMixNames.end(), name);
    workload.mix = static_cast<Mix>(found - kMixNames.begin());
    for (const auto& target : targets) {
      Series& series = all.emplace_back(Series{target.get(), workload, plan.shape});
      if (workload.mix == Mix::kRefund) {
        // Each old entry is refunded once.
        series.shape.count = std::clamp<int64_t>(plan.history / plan.rounds / std::ssize(targets),
                                                 1, plan.shape.count);
      }
      if (target->ledger() != nullptr) continue;
      if (workload.mix != Mix::kHot && workload.mix != Mix::kSpread &&
          workload.mix != Mix::kSoldOut) {
        return absl::InvalidArgumentError("peers run only the workloads hot, spread and sold-out");
      }
      series.shape.seconds = plan.peer_seconds;
    }
  }
  return all;
}

absl::StatusOr<Daemon> StartOwnDaemon(const ScratchFolder& scratch, Plan& plan) {
  Where& where = plan.where;
  const std::string token = fmt::format("{:x}{:x}", RandomWord(), RandomWord());
  where.token_file = scratch / "token";
  std::ofstream(where.token_file) << token;
  std::vector<std::string> flags = {"--data", scratch / "ledger", "--listen", "127.0.0.1:0",
                                    "--resp", "127.0.0.1:0",      "--http",   "127.0.0.1:0"};
  if (where.shards != 0) flags.insert(flags.end(), {"--shards", std::to_string(where.shards)});
  const auto program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("hotledger");
  ASSIGN_OR_RETURN(Daemon daemon, Daemon::Start(program, flags, token, scratch / "daemon.log"));
  where.server = daemon.address;
  plan.resp = daemon.resp;
  plan.http = daemon.http;
  return daemon;
}

}  // namespace

absl::Status RunPlan(Plan plan) {
  const bool own_daemon = plan.where.data.empty() && plan.where.server.empty();
  std::optional<ScratchFolder> scratch;
  if (own_daemon || !plan.peers.empty()) scratch.emplace(plan.scratch);
  Daemon daemon;
  if (own_daemon) {
    // Ctrl-C stops the daemon too, which ends the run and so removes its files. A second ends this.
    std::signal(SIGINT, [](int /*signal*/) { std::signal(SIGINT, SIG_DFL); });
    ASSIGN_OR_RETURN(daemon, StartOwnDaemon(*scratch, plan));
  }
  std::vector<std::unique_ptr<Target>> targets;
  const std::string binary = plan.where.server.substr(0, plan.where.server.find(','));
  for (const std::string& door : plan.doors) {
    const std::string& address = door == "resp" ? plan.resp : door == "http" ? plan.http : binary;
    ASSIGN_OR_RETURN(targets.emplace_back(), LedgerTarget(plan.where, door, address));
  }
  for (const std::string& peer : plan.peers) {
    ASSIGN_OR_RETURN(targets.emplace_back(),
                     RedisTarget(*scratch / peer, peer == "redis" ? "always" : "everysec"));
  }

  ASSIGN_OR_RETURN(std::vector<Series> all, AllSeries(plan, targets));
  for (const auto& target : targets) RETURN_IF_ERROR(Prepare(*target, all));
  ProbeTimes probe_times;
  absl::Status probe_status;
  std::unique_ptr<Ledger> aside;  // A connection of its own, which a flow limit refuses.
  if (plan.quiet_account && !plan.where.server.empty()) {
    Where where = plan.where;
    where.in_order = false;
    ASSIGN_OR_RETURN(aside, Reach(where, /*create=*/false));
  }
  std::jthread prober([&](const std::stop_token& stop) {
    Ledger& ledger = aside != nullptr ? *aside : *targets.front()->ledger();
    if (plan.read_history) probe_status = ProbeHistory(ledger, plan.crowd, stop, probe_times);
    if (plan.quiet_account) probe_status = ProbeQuietAccount(ledger, stop, probe_times);
  });
  int64_t refunded = 0;
  for (int round = 0; round < plan.rounds; ++round) {
    for (Series& series : all) {
      series.workload.seed = RandomWord();
      series.workload.refunded_before = refunded;
      if (series.workload.mix == Mix::kRefund) refunded += series.shape.count;
      ASSIGN_OR_RETURN(
          series.rounds.emplace_back(),
          RunAudited(*series.target, series.workload, series.shape, NameOf(series.workload.mix)));
    }
  }
  prober = {};
  RETURN_IF_ERROR(probe_status);
  RETURN_IF_ERROR(PrintResults(all, plan.json));
  return PrintProbeTimes(probe_times, plan.json);
}

}  // namespace hotledger
