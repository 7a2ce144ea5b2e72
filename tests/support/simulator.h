// Drives the real engine, step by step, in an order that a seed picks: callers send and lose
// replies, the clock jumps, writes fail, and the machine crashes, even while it recovers. Every
// reply is compared with the reference ledger's.

#ifndef TESTS_SUPPORT_SIMULATOR_H_
#define TESTS_SUPPORT_SIMULATOR_H_

#include <cstdint>
#include <map>

#include "hotledger/reply.h"
#include "tests/support/disk.h"

namespace hotledger {

struct Scenario {
  uint64_t seed = 0;
  int steps = 300;
  int64_t first_fault = 0;    // For Disk::Arm. If 0, that and all later faults come at random,
  int64_t fault_spread = 60;  // within about this many of the disk's steps.
};

// What simulations have been through.
struct Coverage {
  int64_t faults = 0;  // That Disk::Arm set off.
  int64_t crashes = 0;
  int64_t crashes_in_recovery = 0;
  int64_t unacknowledged_survivors = 0;
  int64_t replies = 0;
  std::map<Status, int64_t> statuses;
};

// An error tells how the engine went wrong.
absl::Status Simulate(const Scenario& scenario, Disk& disk, Coverage& coverage);

}  // namespace hotledger

#endif  // TESTS_SUPPORT_SIMULATOR_H_
