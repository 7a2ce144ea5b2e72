#include "bench/tigerbeetle.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <filesystem>

#include "bench/child_process.h"
#include "engine/base/check.h"

namespace hotledger {
namespace {

// The number after the first `label` and the next "=", or 0.
double ReportedAs(const std::string& output, std::string_view label) {
  const size_t sign = output.find('=', output.find(label));
  return sign == std::string::npos ? 0 : std::strtod(&output[sign + 1], nullptr);
}

// Starts three replicas, whose files start with `file`, and returns the flag that names them.
absl::StatusOr<std::string> StartReplicas(const Plan& plan, const std::string& file,
                                          std::deque<ChildProcess>& replicas) {
  const std::string addresses =
      fmt::format("--addresses={},{},{}", FreePort(), FreePort(), FreePort());
  for (int replica = 0; replica < 3; ++replica) {
    const std::string own = fmt::format("{}-{}", file, replica);
    std::filesystem::remove(own);
    ChildProcess format({plan.tigerbeetle, "format", "--cluster=0", "--replica-count=3",
                         fmt::format("--replica={}", replica), own},
                        {}, own + ".log");
    if (format.Wait() != 0) return absl::UnavailableError(plan.tigerbeetle + " format failed");
    replicas.emplace_back(
        std::vector<std::string>{plan.tigerbeetle, "start", addresses, "--cache-grid=1GiB", own},
        std::vector<std::string>{}, own + ".log");
  }
  // Its benchmark would count the time that they take to start.
  ChildProcess(
      {plan.tigerbeetle, "repl", "--cluster=0", addresses, "--command=lookup_accounts id=1"}, {},
      file + ".log")
      .ReadAll();
  return addresses;
}

absl::StatusOr<Round> TigerBeetleRound(const Plan& plan, const Series& series,
                                       std::string_view order, const std::string& file) {
  const bool hot = series.workload == "hot";
  std::filesystem::remove(file);
  std::deque<ChildProcess> replicas;
  ASSIGN_OR_RETURN(const std::string place,
                   plan.replicated ? StartReplicas(plan, file, replicas) : "--file=" + file);
  ChildProcess benchmark({plan.tigerbeetle, "benchmark", place, fmt::format("--id-order={}", order),
                          fmt::format("--clients={}", series.shape.connections),
                          fmt::format("--transfer-batch-count={}", series.shape.depth),
                          fmt::format("--transfer-count={}", series.shape.count),
                          fmt::format("--account-count={}", hot ? 2 : plan.crowd),
                          fmt::format("--account-count-hot={}", hot ? 1 : 0), "--query-count=0"},
                         {}, file + ".log");
  const std::string output = benchmark.ReadAll();
  const Round round{.answered = series.shape.count,
                    .per_second = ReportedAs(output, "load accepted"),
                    .p50_us = 1000 * ReportedAs(output, "batch latency p50"),
                    .p99_us = 1000 * ReportedAs(output, "batch latency p99")};
  if (benchmark.Wait() == 0 && round.per_second > 0) return round;
  return absl::UnavailableError(fmt::format("{} benchmark ended with status {} and no rate",
                                            plan.tigerbeetle, benchmark.Wait()));
}

}  // namespace

absl::Status RunTigerBeetle(const Plan& plan, const std::string& file, std::vector<Series>& all) {
  // TigerBeetle's clients each keep one batch in flight. It takes no batch larger than
  // kLargestBatch, and hangs with 50 clients.
  constexpr int64_t kMostClients = 32;
  constexpr int64_t kLargestBatch = 8189;
  // Its benchmark can't be told to stop after a time, so it gets as many transfers as take about
  // ten seconds on two cores, or fewer if its batches are small.
  constexpr int64_t kBatches = 5000;
  const int64_t most_random = plan.replicated ? 1'000'000 : 2'000'000;
  Shape shape{std::min(plan.shape.connections, kMostClients),
              std::min(plan.shape.depth, kLargestBatch)};

  for (const std::string& workload : plan.workloads) {
    if (workload != "hot" && workload != "spread") continue;
    for (const auto& [name, order] :
         {std::pair("tigerbeetle-ordered", "sequential"), {"tigerbeetle-random", "random"}}) {
      const int64_t most = most_random * (std::string_view(order) == "random" ? 1 : 3);
      shape.count = std::min({plan.shape.count, kBatches * shape.depth, most});
      Series& series = all.emplace_back(Series{name, workload, shape, {}, /*audited=*/false});
      for (int round = 0; round < plan.rounds; ++round) {
        ASSIGN_OR_RETURN(series.rounds.emplace_back(), TigerBeetleRound(plan, series, order, file));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace hotledger
