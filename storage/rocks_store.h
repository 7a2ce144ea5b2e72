// The Store in a folder, on RocksDB. docs/storage.md describes its files.

#ifndef STORAGE_ROCKS_STORE_H_
#define STORAGE_ROCKS_STORE_H_

#include <filesystem>
#include <functional>
#include <memory>

#include "engine/store.h"

namespace rocksdb {
class Env;
}

namespace hotledger {

struct StoreOptions {
  bool create = false;                // Make a new ledger if the folder is missing or empty,
  std::function<void()> on_create{};  // and then call this.
  rocksdb::Env* env = nullptr;        // The way to the files, if not the usual one.
};

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const std::filesystem::path& folder,
                                                 const StoreOptions& options);

}  // namespace hotledger

#endif  // STORAGE_ROCKS_STORE_H_
