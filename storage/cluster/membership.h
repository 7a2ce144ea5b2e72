// Records which cluster a data folder belongs to, and lets the folder join or leave one.

#ifndef STORAGE_CLUSTER_MEMBERSHIP_H_
#define STORAGE_CLUSTER_MEMBERSHIP_H_

#include <filesystem>
#include <memory>

#include "storage/cluster/shared_log.h"
#include "storage/rocksdb/rocks_store.h"

namespace hotledger {

// The contents of a folder's CLUSTER file. A folder with that file opens only as a cluster's node.
struct Membership {
  uint64_t cluster = 0;  // 0 while the folder is founding a cluster, which may yet fail.
  uint64_t node = 0;
};

struct Member {
  std::unique_ptr<Store> store;
  Membership membership;
  std::shared_ptr<const Folder> folder;
};

// Opens the ledger in `folder` as a node of the cluster in `log`. If that cluster doesn't exist and
// the folder belongs to no other, the folder's ledger founds it. With `options.create`, a new
// folder joins the cluster, or founds it with an empty ledger.
absl::StatusOr<Member> JoinCluster(const std::filesystem::path& folder, SharedLog& log,
                                   StoreOptions options);

// Returns the head in `view`. Fails if the cluster is missing, was dissolved, or is not the one
// that `membership` names.
absl::StatusOr<ClusterHead> OwnHead(const SharedLog::View& view, const SharedLog& log,
                                    const Membership& membership);

// Lets the folder be opened without a cluster again. The caller must have its store open.
absl::Status ForgetCluster(const std::filesystem::path& folder);

// The same, for a folder whose cluster is lost. It may lack the last entries, so it gets a new
// history id.
absl::Status AbandonCluster(const std::filesystem::path& folder, const StoreOptions& options);

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_MEMBERSHIP_H_
