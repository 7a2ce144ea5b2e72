// The tail of a cluster's journal, in etcd. Under hotledger/NAME/ are:
//
//   head               a ClusterHead. Every change compares all of it, which fences out a deposed
//                      leader, a stale standby and a request that was delayed.
//   log/LAST/OFFSET    the blocks of one append, as records: its last seq and the bytes before it
//   nodes/ID           the last seq on a standby's disk, until the leader has read it
//   policy             the tokens and flow rules
//
// Nothing rests on etcd's revisions, leases or locks.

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

struct ClusterHead {
  bool operator==(const ClusterHead&) const = default;

  int64_t format = 0;
  int64_t cluster = 0;  // Random, so that it is not taken for another of the same name.
  int64_t ledger = 0;   // These two are the ledger's Identity.
  int64_t history = 0;
  bool dissolved = false;

  Seq seq = 0;
  int64_t checksum = 0;
  int64_t bytes = 0;  // Of all appends.

  // These three are empty while nobody leads.
  int64_t node = 0;
  std::string address{};
  std::string
      term{};  // The leader's random token. With it a standby may read the leader's journal.

  int64_t beat = 0;  // Rises with every change, so no value comes twice.

  std::optional<Time> test_clock{};  // As in the ledger's Identity.
};
BOOST_DESCRIBE_STRUCT(ClusterHead, (),
                      (format, cluster, ledger, history, dissolved, seq, checksum, bytes, node,
                       address, term, beat, test_clock))

// For any thread. Each call tries for a few seconds.
class SharedLog {
 public:
  // Of one moment.
  struct View {
    std::optional<ClusterHead> head;
    std::string policy;
    std::vector<std::string> appends;
    int64_t held_bytes = 0;  // Of all appends that are not trimmed.
  };

  static absl::StatusOr<std::unique_ptr<SharedLog>> Make(EtcdOptions options, std::string name);

  const std::string& name() const { return name_; }

  // With the first few appends that reach past `after`, if that is given.
  absl::StatusOr<View> Read(std::optional<Seq> after = std::nullopt);
  absl::StatusOr<std::optional<ClusterHead>> ReadHead();

  // These return whether the change was made. False means that it was not, or that another has
  // followed it. After an error it may yet be made, until some other change of the same key is.
  absl::StatusOr<bool> Found(const std::optional<ClusterHead>& before, const ClusterHead& head,
                             std::string policy);
  absl::StatusOr<bool> Advance(const ClusterHead& before, const ClusterHead& after,
                               std::string blocks = "");
  absl::StatusOr<bool> ReplacePolicy(const std::string& before, const std::string& after);

  absl::Status Report(int64_t node, Seq on_disk);
  absl::StatusOr<std::map<int64_t, Seq>> TakeReports();

  // Erases the appends that end at or before `seq`, and compacts etcd.
  absl::Status Trim(Seq seq);

 private:
  SharedLog(std::unique_ptr<Etcd> etcd, std::string name)
      : etcd_(std::move(etcd)), name_(std::move(name)), prefix_("hotledger/" + name_ + '/') {}

  std::string LogKey(Seq last) const;
  Etcd::Range Under(std::string_view folder) const;
  absl::StatusOr<bool> Replace(std::string_view key, std::string before, std::string after,
                               Etcd::Transaction also);
  absl::StatusOr<std::optional<ClusterHead>> HeadIn(const std::vector<Etcd::Item>& items) const;

  const std::unique_ptr<Etcd> etcd_;
  const std::string name_;
  const std::string prefix_;
};

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_SHARED_LOG_H_
