// Times `sums` and statements on the history that a plan's workloads have left.

#ifndef BENCH_READS_H_
#define BENCH_READS_H_

#include "bench/plan.h"

namespace hotledger {

// Prints the results. Sums that differ from the balances, or from one another, are kDataLoss.
absl::Status TimeReads(const Plan& plan, const Workload& workload, Ledger& ledger);

}  // namespace hotledger

#endif  // BENCH_READS_H_
