// Runs the daemon as a node of a cluster, by connecting a Replica to etcd and to the Service.

#ifndef TOOLS_DAEMON_CLUSTER_H_
#define TOOLS_DAEMON_CLUSTER_H_

#include <memory>
#include <optional>
#include <string>

#include "hotledger/hotledger.h"
#include "net/protocol/frames.h"
#include "net/server/service.h"
#include "storage/cluster/leader_link.h"
#include "storage/cluster/replica.h"
#include "tools/daemon/serve.h"

namespace hotledger {

class ClusterNode {
 public:
  // `bound` is the address of the binary protocol, and `resp` that for Redis clients, if they are
  // served. `flags` must outlive the node.
  static absl::StatusOr<std::unique_ptr<ClusterNode>> Open(const ServeFlags& flags,
                                                           const Address& bound,
                                                           std::optional<Address> resp);

  Pipeline& pipeline() { return replica_->pipeline(); }
  const std::shared_ptr<const Folder>& folder() const { return replica_->folder(); }

  // Sets the callbacks by which a Service stores its policy, reports the node's state and hands
  // over.
  void Equip(Host& host);

  // Starts replication, and prints `ready` once the node has caught up. `give_up` is called if the
  // node can't go on. Stop must be called before `service` is destroyed.
  void Start(Service& service, std::function<void(const absl::Status&)> give_up);
  void Stop() { replica_->Stop(); }

 private:
  explicit ClusterNode(const ServeFlags& flags);

  std::string address_;
  std::string resp_address_;
  std::unique_ptr<SharedLog> log_;
  LeaderLink leader_;
  std::unique_ptr<Replica> replica_;
};

}  // namespace hotledger

#endif  // TOOLS_DAEMON_CLUSTER_H_
