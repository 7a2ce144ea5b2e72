// Reads of the past, timed one at a time while a benchmark runs.

#ifndef BENCH_HISTORY_PROBE_H_
#define BENCH_HISTORY_PROBE_H_

#include <map>
#include <stop_token>
#include <string>

#include "bench/trial.h"
#include "hotledger/hotledger.h"

namespace hotledger {

using ReadTimes = std::map<std::string, Latencies>;

// Until it is stopped, asks twenty times a second for a statement page of 100 lines or a balance,
// at a random depth, of the hot account or of one of the first `crowd` others.
absl::Status ProbeHistory(Ledger& ledger, int32_t crowd, const std::stop_token& stop,
                          ReadTimes& times);

}  // namespace hotledger

#endif  // BENCH_HISTORY_PROBE_H_
