// Whether one client, or a flood of expiries, holds up another client.

#ifndef BENCH_STALLS_H_
#define BENCH_STALLS_H_

#include "bench/plan.h"

namespace hotledger {

// Times a quiet account's deducts and one-line statements under each of several loads, and prints
// the results. The plan's daemon must be new, and have a test clock. The loads are sized by the
// plan's `history`.
absl::Status RunStalls(const Plan& plan);

}  // namespace hotledger

#endif  // BENCH_STALLS_H_
