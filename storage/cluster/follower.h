// Brings a node's ledger up to the head of the shared log.

#ifndef STORAGE_CLUSTER_FOLLOWER_H_
#define STORAGE_CLUSTER_FOLLOWER_H_

#include <functional>
#include <string>

#include "engine/runtime/pipeline.h"
#include "storage/cluster/membership.h"

namespace hotledger {

// Reads the leader's journal from the block that holds a seq, as a backup does. It gives records.
using FetchBlocks = std::function<absl::StatusOr<std::string>(const ClusterHead& leader, Seq from)>;

struct Progress {
  ClusterHead head;
  std::string policy;
  int64_t log_bytes = 0;
  Seq lag = 0;
  absl::Status hindrance{};  // Why it got no further, if it is behind what the log holds.
  Roster roster{};
};

// Copies some of what `pipeline`, which stands by, lacks. Only kUnavailable is worth another try:
// any other failure means that this folder has no place in the cluster.
absl::StatusOr<Progress> FollowOnce(SharedLog& log, const Membership& membership,
                                    Pipeline& pipeline, const FetchBlocks& fetch);

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_FOLLOWER_H_
