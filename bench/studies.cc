#include "bench/studies.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <utility>

#include "bench/send_all.h"
#include "engine/base/check.h"
#include "engine/base/random_word.h"
#include "engine/tuning.h"

namespace hotledger {
namespace {

Mix MixNamed(std::string_view name) {
  return static_cast<Mix>(std::find(kMixNames.begin(), kMixNames.end(), name) - kMixNames.begin());
}

absl::Status RunAudited(Target& target, const Workload& workload, Series& series) {
  ASSIGN_OR_RETURN(const std::vector<Standing> before, target.Standings(workload.accounts()));
  Trial trial(workload, series.shape, fmt::format("{} {}", series.target, series.workload));
  target.Drive(trial);
  trial.Finish();
  RETURN_IF_ERROR(trial.failure());

  ASSIGN_OR_RETURN(const std::vector<Standing> after, target.Standings(workload.accounts()));
  for (size_t account = 0; account < after.size(); ++account) {
    const Standing told = {before[account].balance + trial.changes()[account].balance,
                           before[account].held + trial.changes()[account].held};
    if (after[account] == told) continue;
    return absl::DataLossError(fmt::format(
        "the audit of {} failed: {} has {} with {} held, but the replies add up to {} with {} held",
        target.name(), AccountName().Of(static_cast<int32_t>(account)), after[account].balance,
        after[account].held, told.balance, told.held));
  }
  const Histogram& latencies = trial.latencies();
  series.rounds.push_back({trial.answered(), trial.shed(), trial.per_second(),
                           latencies.PercentileUs(50), latencies.PercentileUs(99),
                           latencies.PercentileUs(99.9), trial.each_second(), trial.cpu_us()});
  return target.CheckRecords(trial);
}

absl::Status GiveGrants(const Plan& plan, Ledger& ledger) {
  const uint64_t run = RandomWord();
  AccountName name;
  return SendAll(ledger, plan.crowd * plan.grants, [&](int64_t number, Batch& batch) {
    batch.Add(Credit{.key = fmt::format("grant-{:x}-{}", run, number),
                     .account = name.Of(kFirstCrowdAccount + plan.crowd +
                                        static_cast<int32_t>(number % plan.crowd)),
                     .amount = plan.grant_amount,
                     .ttl_ms = 86'400'000 + number});
  });
}

}  // namespace

void SettleDisk(const Plan& plan) {
  const int folder = open(plan.scratch.c_str(), O_RDONLY | O_CLOEXEC);
  syncfs(folder);
  close(folder);
}

absl::StatusOr<Workload> Prepare(const Plan& plan, const Targets& targets) {
  Workload workload{.key_bytes = plan.key_bytes,
                    .crowd = plan.crowd,
                    .history_seed = RandomWord(),
                    .history = plan.history};
  int32_t accounts = 0;
  bool needs_history = false;
  for (const std::string& name : plan.workloads) {
    workload.mix = plan.every_op ? Mix::kOneOp : MixNamed(name);
    accounts = std::max(accounts, workload.accounts());
    needs_history = needs_history || workload.needs_history();
    for (const auto& target : targets) {
      if (target->Runs(workload.mix)) continue;
      return absl::InvalidArgumentError(
          fmt::format("{} does not run {}", target->name(), plan.every_op ? "every op" : name));
    }
  }
  bool daemon_done = false;  // All of the daemon's interfaces share one ledger.
  for (const auto& target : targets) {
    if (target->is_protocol() && std::exchange(daemon_done, true)) continue;
    RETURN_IF_ERROR(target->Fund(accounts));
    if (std::count(plan.workloads.begin(), plan.workloads.end(), "grants") != 0)
      RETURN_IF_ERROR(GiveGrants(plan, *target->ledger()));
    if (!needs_history && !plan.every_op) continue;
    Workload old = workload.History();
    if (plan.every_op) old.mix = Mix::kSpread;
    // Extra entries follow the history, to push its last keys out of the table of recent keys.
    const int64_t more = plan.every_op ? 0 : std::min(plan.history, 2 * Tuning{}.key_table_size);
    Series series{target->name(), "history", {.count = plan.history + more}};
    RETURN_IF_ERROR(RunAudited(*target, old, series));
  }
  return workload;
}

absl::StatusOr<std::vector<Series>> Compare(const Plan& plan, Workload workload,
                                            const Targets& targets) {
  std::vector<Series> all;
  for (const std::string& name : plan.workloads) {
    for (const auto& target : targets) {
      Shape& shape = all.emplace_back(Series{target->name(), name, plan.shape}).shape;
      if (target->ledger() == nullptr) shape.seconds = plan.peer_seconds;
      if (MixNamed(name) != Mix::kRefund) continue;
      // Each old entry is refunded once.
      shape.count =
          std::clamp<int64_t>(plan.history / plan.rounds / std::ssize(targets), 1, shape.count);
    }
  }
  for (int round = 0; round < plan.rounds; ++round) {
    for (size_t i = 0; i < all.size(); ++i) {
      workload.mix = MixNamed(all[i].workload);
      workload.seed = RandomWord();
      Target& target = *targets[i % targets.size()];
      RETURN_IF_ERROR(RunAudited(target, workload, all[i]));
      if (target.ledger() == nullptr) SettleDisk(plan);
      if (workload.mix == Mix::kRefund) workload.refunded_before += all[i].shape.count;
    }
  }
  return all;
}

absl::StatusOr<std::vector<Series>> EveryOp(const Plan& plan, Workload workload,
                                            const Targets& targets) {
  // The ops that refer back, and what is run for each to refer to.
  const std::map<Op, Op> earlier = {{kOp<Capture>, kOp<Hold>},
                                    {kOp<Release>, kOp<Hold>},
                                    {kOp<Refund>, kOp<Deduct>},
                                    {kOp<Lookup>, kOp<Deduct>}};
  workload.mix = Mix::kOneOp;
  std::vector<Series> all;
  for (size_t code = 0; code < kOpCount; ++code) {
    const auto op = static_cast<Op>(code);
    if (!Generator::CanMake(op)) continue;
    const bool lists = op == kOp<Statement> || op == kOp<Holds> || op == kOp<Accounts>;
    for (const auto& target : targets) {
      Series& series =
          all.emplace_back(Series{target->name(), std::string(OpName(op)), plan.shape});
      series.shape.seconds = 0;
      if (lists) series.shape.count = series.shape.count / kListedRows + 1;
      for (int round = 0; round < plan.rounds; ++round) {
        if (earlier.contains(op)) {
          workload.op = earlier.at(op);
          workload.seed = workload.earlier_seed = RandomWord();
          Series untimed = series;
          RETURN_IF_ERROR(RunAudited(*target, workload, untimed));
        }
        workload.op = op;
        workload.seed = RandomWord();
        RETURN_IF_ERROR(RunAudited(*target, workload, series));
      }
    }
  }
  return all;
}

absl::StatusOr<Ramp> RampUp(const Plan& plan, Workload workload, Target& target, double most) {
  constexpr double kUsualStepSeconds = 2;
  constexpr int kMostSteps = 20;
  workload.mix = MixNamed(plan.workloads.front());
  if (!workload.survives_shedding()) {
    return absl::InvalidArgumentError(
        "a ramp needs a workload whose commands stand alone, such as hot or mixed");
  }
  Ramp ramp;
  for (int step = 1, misses = 0; misses < 2 && step <= kMostSteps; ++step) {
    Series& series =
        ramp.steps.emplace_back(Series{target.name(), plan.workloads.front(), plan.shape});
    Shape& shape = series.shape;
    shape.rate = most * step / 10;
    shape.count = 1 + static_cast<int64_t>(
                          shape.rate * (shape.seconds != 0 ? shape.seconds : kUsualStepSeconds));
    shape.seconds = 0;
    for (int round = 0; round < plan.rounds; ++round) {
      workload.seed = RandomWord();
      RETURN_IF_ERROR(RunAudited(target, workload, series));
    }
    const Round& round = series.Median();
    // Latency counts from when a command was due, so it also shows a target that falls behind.
    const bool kept_up = 20 * round.shed <= shape.count && round.p99_us <= plan.p99_ms * 1000;
    misses = kept_up ? 0 : misses + 1;
    if (kept_up) ramp.knee = shape.rate;
  }
  return ramp;
}

}  // namespace hotledger
