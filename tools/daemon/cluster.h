// Joins a cluster's node to the daemon's network side.

#ifndef TOOLS_DAEMON_CLUSTER_H_
#define TOOLS_DAEMON_CLUSTER_H_

#include <memory>
#include <string>

#include "net/protocol/frames.h"
#include "net/server/service.h"
#include "storage/cluster/replica.h"
#include "tools/daemon/serve.h"

namespace hotledger {

class ClusterNode {
 public:
  // `bound` is the address of the binary door. `flags` must outlive the node.
  static absl::StatusOr<std::unique_ptr<ClusterNode>> Open(const ServeFlags& flags,
                                                           const Address& bound);

  Pipeline& pipeline() { return replica_->pipeline(); }
  const std::shared_ptr<const Folder>& folder() const { return replica_->folder(); }

  // Fills in what a service needs of a cluster.
  void Equip(Host& host);

  // Prints `ready` once it has caught up. Stop must be called before `service` ends.
  void Start(Service& service, std::function<void(const absl::Status&)> give_up);
  void Stop() { replica_->Stop(); }

 private:
  explicit ClusterNode(const ServeFlags& flags) : flags_(flags) {}

  absl::StatusOr<std::string> Fetch(const ClusterHead& leader, Seq from);

  const ServeFlags& flags_;
  std::string address_;
  std::unique_ptr<SharedLog> log_;
  std::unique_ptr<Ledger> leader_;
  std::string leaders_term_;
  std::unique_ptr<Replica> replica_;
};

}  // namespace hotledger

#endif  // TOOLS_DAEMON_CLUSTER_H_
