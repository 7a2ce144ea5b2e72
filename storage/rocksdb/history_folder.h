// The `history/` of a ledger's folder, as an ObjectStore.

#ifndef STORAGE_ROCKSDB_HISTORY_FOLDER_H_
#define STORAGE_ROCKSDB_HISTORY_FOLDER_H_

#include <memory>

#include "engine/history/object_store.h"
#include "storage/folder.h"

namespace hotledger {

// Its writes are paced, its errors halt the ledger, and it refuses changes while `store` is
// read-only. Both arguments must outlive it.
std::unique_ptr<ObjectStore> NewHistoryFolder(const Folder& folder, const Store& store);

// Deletes half-written files, and syncs those that a killed process had renamed but not synced.
// Call it before anything is deleted on the strength of them.
absl::Status RecoverHistoryFolder(const Folder& folder);

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_HISTORY_FOLDER_H_
