// The two ways of sending a trial's traffic.

#ifndef BENCH_DRIVERS_H_
#define BENCH_DRIVERS_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "bench/trial.h"
#include "hotledger/hotledger.h"

namespace hotledger {

// How one connection's commands and replies look on the wire.
class Dialect {
 public:
  virtual ~Dialect() = default;

  // What a connection sends first, and then whether `input` holds the answer, which it takes.
  virtual std::string Greeting() { return ""; }
  virtual absl::StatusOr<bool> TakeWelcome(std::string_view& /*input*/) { return true; }

  virtual void AppendCommands(Lane& lane, std::string& out) = 0;

  // Takes the whole replies off `input`.
  virtual absl::Status TakeReplies(std::string_view& input, Lane& lane) = 0;
};

// One socket for each lane, all on this thread, so that the load takes one core at most.
void DriveSockets(Trial& trial, const std::string& address,
                  const std::function<std::unique_ptr<Dialect>()>& make_dialect);

// One thread for each lane, which waits for each batch.
void DriveLedger(Trial& trial, Ledger& ledger);

}  // namespace hotledger

#endif  // BENCH_DRIVERS_H_
