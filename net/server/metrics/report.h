// How the daemon is doing, for Prometheus and for people.

#ifndef NET_SERVER_METRICS_REPORT_H_
#define NET_SERVER_METRICS_REPORT_H_

#include <boost/json/fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/memory_gauge.h"
#include "engine/runtime/pipeline.h"
#include "net/server/metrics/meters.h"
#include "net/server/policy/policy.h"

namespace hotledger {

// The node's place in its cluster, which the daemon supplies because the server can't see it.
struct NodeState {
  std::string role = "single";  // Or "leader" or "standby".
  std::string address{};        // This node's address, in a cluster.
  std::string leader{};
  std::string problem{};  // Why writes are held back, or why this node can't follow.
  Seq lag = 0;
  int64_t log_bytes = 0;
  int64_t etcd_used_bytes = 0;
  bool etcd_compaction_overdue = false;
  bool etcd_out_of_space = false;
  bool writes_refused = false;  // The engine only learns of this with the next command.
  bool caught_up = true;        // This node recently held every entry of the cluster.

  // Where the leader, if it is known, and the other running nodes serve Redis clients.
  std::string leader_resp{};
  std::vector<std::string> others_resp{};
};

struct DiskUse {
  int64_t used_bytes = 0;
  int64_t free_bytes = 0;
};

// The node's disk and memory, as they were up to a second ago.
struct Capacity {
  DiskUse disk{};
  MemoryUse memory{};
  // The time until writes are refused at the recent rate of growth. Empty while use is level.
  std::optional<int64_t> disk_full_in_s{};
  std::optional<int64_t> memory_full_in_s{};
};

// The gauges, all read at one moment.
struct Readings {
  NodeState node;
  Capacity capacity;
  EngineGauges pipeline;
  int64_t connections = 0;
  int64_t in_flight = 0;
  int64_t uptime_s = 0;
  std::vector<CopyRecord> copies{};
  bool ready = true;  // What /readyz says.
};

// The metrics in Prometheus's text format, version 0.0.4. No label holds a name that a user chose.
std::string PrometheusText(const Readings& readings, const Meters::Counts& totals);

boost::json::object StatusJson(const Readings& readings, const Meters::Counts& totals,
                               const Meters::Recent& recent);

// Cuts a status down to what counts no account, entry or command of the whole ledger. That is what
// a token gets which may see only some accounts.
boost::json::object WithoutLedgerFigures(const boost::json::object& status);

}  // namespace hotledger

#endif  // NET_SERVER_METRICS_REPORT_H_
