// Drives the real scheduler and engine, step by step, in an order that a seed picks. Callers send,
// wait at the end of the feed, stop reading and lose replies. The clock jumps, writes fail, and
// machines crash, even while they recover. In a cluster, nodes also follow, hand over and depose
// one another, while etcd loses and delays requests. Every reply is compared with a reference
// ledger's.

#ifndef TESTS_SUPPORT_SIMULATOR_H_
#define TESTS_SUPPORT_SIMULATOR_H_

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "hotledger/reply.h"
#include "tests/support/disk.h"

namespace hotledger {

struct Scenario {
  uint64_t seed = 0;
  int steps = 300;
  bool ageing = false;        // Minutes pass, and the ledger gets retentions.
  bool archive = false;       // One that fails, stalls and repeats.
  int64_t first_fault = 0;    // For Disk::Arm. If 0, that and all later faults come at random,
  int64_t fault_spread = 60;  // within about this many of the disk's steps.
};

// What simulations have been through.
struct Coverage {
  int64_t faults = 0;  // Faults that Disk::Arm set off.
  int64_t crashes = 0;
  int64_t crashes_in_recovery = 0;
  int64_t unacknowledged_survivors = 0;
  int64_t replies = 0;
  int64_t failovers = 0;
  int64_t lost_leads = 0;      // Times that a deposed node forgot what it had applied.
  int64_t waits_answered = 0;  // Reads at the end of the feed that got entries after all.
  int64_t clock_moves = 0;
  int64_t bases = 0;  // Nodes that had dropped history by the end.
  int64_t archive_reads = 0;
  std::map<Status, int64_t> statuses;
  std::map<std::string_view, int64_t> events;  // How often each of the rarer rules came into play.
};

// Simulates a ledger that runs alone on one disk, or a cluster with a node on each of several. An
// error tells what went wrong.
absl::Status Simulate(const Scenario& scenario, const std::vector<Disk*>& disks,
                      Coverage& coverage);

}  // namespace hotledger

#endif  // TESTS_SUPPORT_SIMULATOR_H_
