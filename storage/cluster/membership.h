// Which cluster a folder belongs to, and how it comes to belong and stops.

#ifndef STORAGE_CLUSTER_MEMBERSHIP_H_
#define STORAGE_CLUSTER_MEMBERSHIP_H_

#include <filesystem>
#include <memory>

#include "storage/cluster/shared_log.h"
#include "storage/rocksdb/rocks_store.h"

namespace hotledger {

// What a folder's CLUSTER file holds. While it has one, it can't be opened alone.
struct Membership {
  uint64_t cluster = 0;  // 0 while it is founding one, and may not have succeeded.
  uint64_t node = 0;
};

struct Member {
  std::unique_ptr<Store> store;
  Membership membership;
  std::shared_ptr<const Folder> folder;
};

// Opens the ledger in `folder` as a node of the cluster in `log`. A folder that belongs to none
// founds it if there is none. With `options.create`, a new folder joins it or founds it empty.
absl::StatusOr<Member> JoinCluster(const std::filesystem::path& folder, SharedLog& log,
                                   StoreOptions options);

// The head in `view`, unless it is not that of the living cluster to which the member belongs.
absl::StatusOr<ClusterHead> OwnHead(const SharedLog::View& view, const SharedLog& log,
                                    const Membership& membership);

// Lets the folder be opened alone again. Its store must be open.
absl::Status ForgetCluster(const std::filesystem::path& folder);

// The same, for a folder whose cluster is lost. It may lack the last entries, so it gets a new
// history id.
absl::Status AbandonCluster(const std::filesystem::path& folder, const StoreOptions& options);

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_MEMBERSHIP_H_
