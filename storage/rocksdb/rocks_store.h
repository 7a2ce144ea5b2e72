// The Store in a folder, on RocksDB. docs/storage.md describes its files.

#ifndef STORAGE_ROCKSDB_ROCKS_STORE_H_
#define STORAGE_ROCKSDB_ROCKS_STORE_H_

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "engine/store.h"

namespace rocksdb {
class Env;
}

namespace hotledger {

enum class StoreAccess : uint8_t { kWrite, kRead };

struct StoreOptions {
  bool create = false;                 // Make a new ledger if the folder is missing or empty,
  std::function<void()> on_create{};   // and then call this.
  rocksdb::Env* env = nullptr;         // The way to the files, if not the usual one.
  std::optional<Identity> identity{};  // A new ledger's ids, if they are not to be drawn.
  std::optional<Time> test_clock{};    // As in Options.
  StoreAccess access = StoreAccess::kWrite;
};

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const std::filesystem::path& folder,
                                                 const StoreOptions& options);

// Writes what a store is to hold. Its work takes effect only if it succeeds.
using FillStore = std::function<absl::Status(Store&)>;

// Makes a ledger with the id and test clock of `original`, and a new history id, in a missing or
// empty folder.
absl::Status RestoreStore(const std::filesystem::path& folder, const Identity& original,
                          const FillStore& fill);

// Replaces all derived state: `fill` gets the journal alone. With `trust_journal_end`, the note of
// how far the journal had got is replaced too, and a new history starts.
absl::Status RebuildStore(const std::filesystem::path& folder, bool trust_journal_end,
                          const FillStore& fill, const StoreOptions& options = {});

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_ROCKS_STORE_H_
