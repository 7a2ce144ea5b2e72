// The ways of measuring. Every run is audited, and a failed audit is kDataLoss.

#ifndef BENCH_STUDIES_H_
#define BENCH_STUDIES_H_

#include <memory>
#include <vector>

#include "bench/plan.h"
#include "bench/results.h"
#include "bench/target.h"

namespace hotledger {

using Targets = std::vector<std::unique_ptr<Target>>;

// Waits for what a peer has left unwritten, which would slow the next run's syncs.
void SettleDisk(const Plan& plan);

// Opens and funds the accounts that the plan needs, and writes its old entries. Returns what its
// workloads have in common.
absl::StatusOr<Workload> Prepare(const Plan& plan, const Targets& targets);

// Each workload on each target, in alternating rounds.
absl::StatusOr<std::vector<Series>> Compare(const Plan& plan, Workload workload,
                                            const Targets& targets);

// Each op alone on each target, with accounts picked by Zipf's law.
absl::StatusOr<std::vector<Series>> EveryOp(const Plan& plan, Workload workload,
                                            const Targets& targets);

struct Ramp {
  std::vector<Series> steps;
  double knee = 0;  // The highest offered rate that was kept up with, within the plan's p99.
};

// Offers the first workload at a tenth of `most` a second, two tenths, and so on, until two steps
// in a row fall short.
absl::StatusOr<Ramp> RampUp(const Plan& plan, Workload workload, Target& target, double most);

}  // namespace hotledger

#endif  // BENCH_STUDIES_H_
