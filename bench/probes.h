// Single commands, timed one at a time while a benchmark runs.

#ifndef BENCH_PROBES_H_
#define BENCH_PROBES_H_

#include <map>
#include <stop_token>
#include <string>

#include "bench/trial.h"
#include "hotledger/hotledger.h"

namespace hotledger {

using ProbeTimes = std::map<std::string, Histogram>;

// Until it is stopped, asks twenty times a second for a statement page of 100 lines or a balance,
// at a random depth, of the hot account or of one of the first `crowd` others.
absl::Status ProbeHistory(Ledger& ledger, int32_t crowd, const std::stop_token& stop,
                          ProbeTimes& times);

// Until it is stopped, deducts 500 times a second from an account that no workload uses. Deducts
// that a rate limit refuses are timed separately.
absl::Status ProbeQuietAccount(Ledger& ledger, const std::stop_token& stop, ProbeTimes& times);

}  // namespace hotledger

#endif  // BENCH_PROBES_H_
