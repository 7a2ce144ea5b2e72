// The two ways of sending a trial's traffic.

#ifndef BENCH_DRIVERS_H_
#define BENCH_DRIVERS_H_

#include <functional>
#include <memory>
#include <string>

#include "bench/dialects.h"
#include "hotledger/hotledger.h"
#include "net/tls.h"

namespace hotledger {

// One socket for each lane, all on this thread, so that the load takes one core at most.
void DriveSockets(Trial& trial, const std::string& address, const std::shared_ptr<Tls>& tls,
                  const std::function<std::unique_ptr<Dialect>()>& make_dialect);

// One thread for each lane, which waits for each batch.
void DriveLedger(Trial& trial, Ledger& ledger);

}  // namespace hotledger

#endif  // BENCH_DRIVERS_H_
