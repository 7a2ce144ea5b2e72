// A whole benchmark: every workload on every target, in alternating rounds, each run audited.

#ifndef BENCH_PLAN_H_
#define BENCH_PLAN_H_

#include <string>
#include <vector>

#include "bench/trial.h"
#include "tools/common/location.h"

namespace hotledger {

struct Plan {
  Location location;  // If it names no folder and no server, a daemon is started.
  std::vector<std::string> protocols = {"binary"};
  std::string resp;  // This and `http` are the other addresses of `location.server`.
  std::string http;
  std::vector<std::string> peers;
  std::vector<std::string> workloads = {"hot"};
  Shape shape;
  int rounds = 1;
  size_t key_bytes = kUuidBytes;
  int32_t crowd = 1'000'000;
  int64_t history = 10'000'000;
  int64_t grants = 3;  // For each account of that workload.
  Amount grant_amount = 1'000'000'000;
  double peer_seconds = 5;
  std::string scratch = "/var/tmp";  // Unlike /tmp, never in memory.
  bool read_history = false;
  bool quiet_account = false;
  bool every_op = false;
  bool stalls = false;
  bool replicated = false;
  bool reads = false;
  int64_t streams = 0;
  bool ramp = false;
  double p99_ms = 10;
  std::string tigerbeetle;
  std::string report;
  bool json = false;
};

// Prints the results. A failed audit is kDataLoss.
absl::Status RunPlan(Plan plan);

}  // namespace hotledger

#endif  // BENCH_PLAN_H_
