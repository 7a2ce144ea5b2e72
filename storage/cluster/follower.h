// Brings a node's ledger up to the head of the shared log.

#ifndef STORAGE_CLUSTER_FOLLOWER_H_
#define STORAGE_CLUSTER_FOLLOWER_H_

#include <functional>
#include <string>

#include "engine/runtime/pipeline.h"
#include "storage/cluster/membership.h"

namespace hotledger {

// Reads the leader's journal as a backup does, starting with the block that holds the seq `from`.
// It returns the blocks as length-prefixed records, or NeedsSnapshot.
using FetchBlocks = std::function<absl::StatusOr<std::string>(const ClusterHead& leader, Seq from)>;

// The failure of a node whose next entry has left both etcd and the leader's disk. Opening its
// folder again replaces its ledger with the leader's base snapshot.
absl::Status NeedsSnapshot(Seq next);
bool IsNeedsSnapshot(const absl::Status& status);

struct Progress {
  ClusterHead head;
  std::string policy;
  int64_t log_bytes = 0;
  Seq lag = 0;
  absl::Status hindrance{};  // Set if the next entry was trimmed, and no leader could supply it.
  Roster roster{};
  std::string records{};  // The next blocks to copy.
};

// Reads what follows the entry `had`. Only kUnavailable is worth a retry. Any other failure, here
// or below, means that this folder can't be part of the cluster.
absl::StatusOr<Progress> ReadMissing(SharedLog& log, const Membership& membership, Seq had,
                                     const FetchBlocks& fetch);

// Fails if the node's journal and the log end at the same seq, but with different entries.
absl::Status CheckSameHistory(const SharedLog& log, const JournalHead& own,
                              const ClusterHead& head);

// Does both, and in between copies the blocks into `pipeline`, which must be standing by.
absl::StatusOr<Progress> FollowOnce(SharedLog& log, const Membership& membership,
                                    Pipeline& pipeline, const FetchBlocks& fetch);

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_FOLLOWER_H_
