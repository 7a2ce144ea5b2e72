#ifndef BENCH_TIGERBEETLE_H_
#define BENCH_TIGERBEETLE_H_

#include <string>
#include <vector>

#include "bench/plan.h"
#include "bench/results.h"

namespace hotledger {

// Runs the benchmark that is built into the plan's TigerBeetle binary, on one replica with its data
// in `file`, with ordered ids and with random ones. Adds what it reports to `all`.
absl::Status RunTigerBeetle(const Plan& plan, const std::string& file, std::vector<Series>& all);

}  // namespace hotledger

#endif  // BENCH_TIGERBEETLE_H_
