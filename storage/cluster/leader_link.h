// How a standby gets from the leader what etcd no longer holds: blocks, or a whole snapshot.

#ifndef STORAGE_CLUSTER_LEADER_LINK_H_
#define STORAGE_CLUSTER_LEADER_LINK_H_

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "hotledger/hotledger.h"
#include "storage/cluster/follower.h"

namespace hotledger {

// Keeps one connection for as long as the leader's term lasts. Not thread-safe.
class LeaderLink {
 public:
  using Connect = std::function<absl::StatusOr<std::unique_ptr<Ledger>>(const ClusterHead& leader)>;

  explicit LeaderLink(Connect connect) : connect_(std::move(connect)) {}

  // A FetchBlocks. It never makes the leader read its archive, which could take days.
  absl::StatusOr<std::string> Fetch(const ClusterHead& leader, Seq from);

  // Gives `store`, which is empty, the base of the leader that Fetch last reached. Returns its seq.
  absl::StatusOr<Seq> CopyBase(Store& store);

 private:
  absl::StatusOr<std::string> FetchConnected(const ClusterHead& leader, Seq from);

  const Connect connect_;
  std::unique_ptr<Ledger> leader_;
  std::string term_;
};

// JoinCluster, except that a node which needs entries that the leader has dropped is emptied, and
// given the leader's base snapshot. `tell` writes to the log.
absl::StatusOr<Member> JoinWithSnapshot(const std::filesystem::path& folder, SharedLog& log,
                                        const StoreOptions& options, LeaderLink& leader,
                                        const std::function<void(const std::string&)>& tell);

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_LEADER_LINK_H_
