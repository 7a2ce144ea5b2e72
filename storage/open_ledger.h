// Opens a ledger that is not part of a cluster: its store, and the engine on top of it.

#ifndef STORAGE_OPEN_LEDGER_H_
#define STORAGE_OPEN_LEDGER_H_

#include <filesystem>
#include <memory>

#include "engine/runtime/pipeline.h"
#include "storage/rocksdb/rocks_store.h"

namespace hotledger {

// Fails if the store's archive answers, and holds another ledger or history. One that is away or
// damaged passes, and shows in the gauges. With `may_lag`, the archive may be ahead of the store.
absl::Status RefuseForeignArchive(Store& store, bool may_lag);

// See Options::shards for `shards`. A folder that belongs to a cluster is refused.
absl::StatusOr<std::unique_ptr<Pipeline>> OpenPipeline(const std::filesystem::path& folder,
                                                       int shards, const StoreOptions& options);

}  // namespace hotledger

#endif  // STORAGE_OPEN_LEDGER_H_
