// The newest part of a cluster's journal, kept in etcd. These keys are under hotledger/NAME/:
//
//   head               A ClusterHead. Every change is a compare-and-swap of the whole value, which
//                      fences out a deposed leader, a stale standby and a delayed request.
//   log/LAST/OFFSET    The blocks of one append (see append_codec.h). LAST is its last seq, and
//                      OFFSET is the total size of the appends before it.
//   nodes/ID           RESP/SEQ: a standby's address for Redis clients, and the last seq on its
//                      disk. The leader deletes it as it reads it.
//   roster             A Roster, which the leader writes. It is only advice for clients.
//   policy             The tokens and rate limits.
// Safety does not depend on etcd's revisions, leases or locks.

#ifndef STORAGE_CLUSTER_SHARED_LOG_H_
#define STORAGE_CLUSTER_SHARED_LOG_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/format/fields.h"
#include "storage/cluster/etcd.h"

namespace hotledger {

// Says where the journal ends, and which node leads.
struct ClusterHead {
  bool operator==(const ClusterHead&) const = default;

  int64_t format = 0;
  int64_t cluster = 0;  // A random id, which tells apart two clusters of the same name.
  int64_t ledger = 0;   // `ledger` and `history` are the ledger's Identity.
  int64_t history = 0;
  bool dissolved = false;

  // The last entry, and the checksum of the block that ends with it.
  Seq seq = 0;
  int64_t checksum = 0;
  int64_t bytes = 0;  // The total size of all appends, including those that were trimmed.

  // The leader. All three fields are empty while no node leads.
  int64_t node = 0;
  std::string address{};
  std::string term{};  // Random. It is also the token with which standbys read from the leader.

  int64_t beat = 0;  // Rises with every change, so no value comes twice.

  std::optional<Time> test_clock{};  // As in the ledger's Identity.
  Time leader_time{};                // The ledger's time when the leader last changed the head.
};
BOOST_DESCRIBE_STRUCT(ClusterHead, (),
                      (format, cluster, ledger, history, dissolved, seq, checksum, bytes, node,
                       address, term, beat, test_clock, leader_time))

// Where each running node serves Redis clients, by the node's id.
using Roster = std::map<int64_t, std::string>;

struct StandbyReport {
  Seq on_disk = 0;
  std::string resp_address{};  // Empty if it serves no Redis clients.
};

inline constexpr const char* kEtcdOutOfSpace =
    "etcd is out of space (its NOSPACE alarm is on); run etcdctl compact, defrag and alarm disarm";

// It has no mutable state, thread or clock of its own, so it is as thread-safe and as deterministic
// as its Etcd, which it allows a few seconds for each call. While etcd is out of space, reading and
// trimming work, and the other calls give kResourceExhausted.
class SharedLog {
 public:
  // A consistent snapshot of the cluster's keys.
  struct View {
    std::optional<ClusterHead> head;
    std::string policy;
    Roster roster;
    std::vector<std::string> appends;
    int64_t held_bytes = 0;  // The size of the appends that have not been trimmed.
    int64_t revision = 0;    // The revision of etcd that was read.
  };

  // Both kinds of read are meant to be linearizable. But many releases of etcd can answer a usual
  // one with old data after a member was paused. An ordered one goes through etcd's own log as a
  // write does, which costs a sync and is not open to that fault.
  enum class ReadKind { kUsual, kOrdered };

  static absl::StatusOr<std::unique_ptr<SharedLog>> Make(std::unique_ptr<Etcd> etcd,
                                                         std::string name);

  const std::string& name() const { return name_; }
  Etcd& etcd() { return *etcd_; }

  // If `after` is given, the view includes the first few appends that have entries past that seq.
  absl::StatusOr<View> Read(std::optional<Seq> after = std::nullopt);
  absl::StatusOr<std::optional<ClusterHead>> ReadHead(ReadKind kind = ReadKind::kUsual);

  // Returns whether a compaction has removed this past revision from etcd's history.
  absl::StatusOr<bool> IsCompacted(int64_t revision);

  // Each of these is a compare-and-swap that returns true if the change was made. False means that
  // it was not made, or that another change has already replaced it. After an error the change may
  // still take effect, at any time until some other change of the same key does.
  //
  // Found creates a cluster. Advance changes the head, and appends `blocks` if there are any.
  absl::StatusOr<bool> Found(const std::optional<ClusterHead>& before, const ClusterHead& head,
                             std::string policy);
  absl::StatusOr<bool> Advance(const ClusterHead& before, const ClusterHead& after,
                               std::string blocks = "");
  absl::StatusOr<bool> ReplacePolicy(const std::string& before, const std::string& after);

  // A standby reports how far it is. The leader takes the reports, which deletes them.
  absl::Status Report(int64_t node, const StandbyReport& report);
  absl::StatusOr<std::map<int64_t, StandbyReport>> TakeReports();
  absl::Status PublishRoster(const Roster& roster);

  // Erases the appends that end at or before `seq`. Only a compaction frees their space.
  absl::Status Trim(Seq seq);

 private:
  SharedLog(std::unique_ptr<Etcd> etcd, std::string name)
      : etcd_(std::move(etcd)), name_(std::move(name)), prefix_("hotledger/" + name_ + '/') {}

  std::string LogKey(Seq last) const;
  Etcd::Range Under(std::string_view folder) const;
  absl::StatusOr<Etcd::Result> Run(Etcd::Transaction transaction, ReadKind kind = ReadKind::kUsual);
  absl::StatusOr<View> ReadView(std::optional<Seq> after, ReadKind kind);
  absl::StatusOr<bool> Replace(std::string_view key, const std::string& before,
                               const std::string& after, Etcd::Transaction also);
  absl::StatusOr<std::optional<ClusterHead>> HeadIn(const std::vector<Etcd::Item>& items) const;

  const std::unique_ptr<Etcd> etcd_;
  const std::string name_;
  const std::string prefix_;
};

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_SHARED_LOG_H_
