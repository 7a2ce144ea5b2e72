// Opens, restores and rebuilds the Store in a folder. docs/storage.md describes its files.

#ifndef STORAGE_ROCKSDB_ROCKS_STORE_H_
#define STORAGE_ROCKSDB_ROCKS_STORE_H_

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "engine/history/tiered_journal.h"
#include "engine/store.h"

namespace rocksdb {
class Env;
}

namespace hotledger {

class Folder;

enum class StoreAccess : uint8_t {
  // Opens the store for writing, or fails.
  kWrite,
  // If the disk is full or can't be written, the store is read_only() until that changes.
  kWriteIfPossible,
  // The store is read_only(), and the folder is left unchanged. The exception is a writable folder
  // without derived state, which is opened for writing so that the state need not fit in memory.
  kRead,
};

struct StoreOptions {
  bool create = false;                 // Make a new ledger if the folder is missing or empty.
  std::function<void()> on_create{};   // Called once a new ledger has been made.
  rocksdb::Env* env = nullptr;         // Replaces the real file system, for tests.
  std::optional<Identity> identity{};  // A new ledger's ids. By default they are random.
  std::optional<Time> test_clock{};    // See Options::test_clock.
  StoreAccess access = StoreAccess::kWrite;

  // Called when the folder is locked, before its databases are opened. An error ends the opening.
  // The folder stays locked for as long as the pointer is kept.
  std::function<absl::Status(const std::shared_ptr<const Folder>&)> on_lock{};

  std::shared_ptr<ObjectStore> archive{};  // Null if there is none.
  TierTuning tiers{};
  // Whether threads seal and upload history. If not, the caller takes those steps, as a simulation
  // does. With StoreAccess::kRead there are never any.
  bool history_threads = true;
};

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const std::filesystem::path& folder,
                                                 const StoreOptions& options);

// Writes the contents of a store that is being restored or rebuilt. If it fails, they are not used.
using FillStore = std::function<absl::Status(Store&)>;

// Makes a ledger with the id and test clock of `original`, and a new history id, in a missing or
// empty folder. `copy` writes its history, and then `derive` gets the store opened afresh.
absl::Status RestoreStore(const std::filesystem::path& folder, const Identity& original,
                          const FillStore& copy, const FillStore& derive);

// Replaces all derived state: `fill` gets a store with only the journal and history/. With
// `trust_journal_end`, the HEAD file is replaced too, and the ledger gets a new history id.
absl::Status RebuildStore(const std::filesystem::path& folder, bool trust_journal_end,
                          const FillStore& fill, const StoreOptions& options = {});

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_ROCKS_STORE_H_
