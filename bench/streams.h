// Many event streams under a steady load of gifts.

#ifndef BENCH_STREAMS_H_
#define BENCH_STREAMS_H_

#include "bench/plan.h"

namespace hotledger {

// Sends tagged gifts at the plan's rate, first alone and then with a stream for each room, and
// prints what the writes and the events took. It fails with kDataLoss unless each stream got each
// of its gifts once and in order. `plan.http` may list a cluster's nodes, so that a leader can be
// killed meanwhile.
absl::Status RunStreams(const Plan& plan);

}  // namespace hotledger

#endif  // BENCH_STREAMS_H_
