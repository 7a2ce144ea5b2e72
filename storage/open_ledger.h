// Joins the engine to its store.

#ifndef STORAGE_OPEN_LEDGER_H_
#define STORAGE_OPEN_LEDGER_H_

#include <filesystem>
#include <memory>

#include "engine/runtime/pipeline.h"
#include "storage/rocksdb/rocks_store.h"

namespace hotledger {

// `shards` is as in Options.
absl::StatusOr<std::unique_ptr<Pipeline>> OpenPipeline(const std::filesystem::path& folder,
                                                       int shards, const StoreOptions& options);

}  // namespace hotledger

#endif  // STORAGE_OPEN_LEDGER_H_
