// Brings a node's ledger up to the head of the shared log.

#ifndef STORAGE_CLUSTER_FOLLOWER_H_
#define STORAGE_CLUSTER_FOLLOWER_H_

#include <functional>
#include <string>

#include "engine/runtime/pipeline.h"
#include "storage/cluster/membership.h"

namespace hotledger {

// Reads the leader's journal as a backup does, starting with the block that holds the seq `from`.
// It returns the blocks as length-prefixed records.
using FetchBlocks = std::function<absl::StatusOr<std::string>(const ClusterHead& leader, Seq from)>;

struct Progress {
  ClusterHead head;
  std::string policy;
  int64_t log_bytes = 0;
  Seq lag = 0;
  absl::Status hindrance{};  // Set if the next entry was trimmed, and no leader could supply it.
};

// Copies the next entries into `pipeline`, which must be standing by. Only kUnavailable is worth a
// retry. Any other failure means that this folder can't be part of the cluster.
absl::StatusOr<Progress> FollowOnce(SharedLog& log, const Membership& membership,
                                    Pipeline& pipeline, const FetchBlocks& fetch);

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_FOLLOWER_H_
