// The ways of sending a trial's traffic.

#ifndef BENCH_DRIVERS_H_
#define BENCH_DRIVERS_H_

#include <functional>
#include <memory>
#include <string>

#include "bench/dialects.h"
#include "hotledger/hotledger.h"
#include "net/protocol/tls.h"

namespace hotledger {

// Uses one socket for each lane (one connection's traffic), all on this thread, so that the load
// takes one core at most.
void DriveSockets(Trial& trial, const std::string& address, const std::shared_ptr<Tls>& tls,
                  const std::function<std::unique_ptr<Dialect>()>& make_dialect);

// Sends what a lane has, and waits for the replies.
using Burst = std::function<absl::Status(Lane&)>;

// One thread for each lane, which runs one burst after another.
void DriveThreads(Trial& trial, const std::function<absl::StatusOr<Burst>()>& connect);
void DriveLedger(Trial& trial, Ledger& ledger);

// Each lane has a `hotledger apply` of its own, run with `words`, as a coprocess.
void DriveApply(Trial& trial, const std::vector<std::string>& words);

}  // namespace hotledger

#endif  // BENCH_DRIVERS_H_
