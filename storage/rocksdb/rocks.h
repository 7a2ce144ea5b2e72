// Options and helpers that a ledger's two RocksDB databases share.

#ifndef STORAGE_ROCKSDB_ROCKS_H_
#define STORAGE_ROCKSDB_ROCKS_H_

#include <rocksdb/db.h>
#include <rocksdb/options.h>
#include <rocksdb/table.h>

#include <string_view>

#include "absl/status/status.h"
#include "engine/store.h"

namespace hotledger {

// Converts a status. `doing` describes the operation, such as "writing the journal". Corruption and
// missing files become kDataLoss, and other errors kUnavailable.
absl::Status FromRocks(const rocksdb::Status& status, std::string_view doing);

// Options for values that are already compact and are read at random: no compression, and no cache
// besides the operating system's.
rocksdb::Options DatabaseOptions(rocksdb::Env& env, size_t block_bytes);

// Each open starts a write-ahead log (WAL), and RocksDB 7.8 deletes old ones only after a flush.
// Without this, every open that wrote nothing would leave an empty file behind.
absl::Status DeleteEmptyWals(rocksdb::Env& env, const std::string& path);

enum class OpenFor : uint8_t { kReading, kWriting };

// In an error message, `advice` follows the path.
absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenDatabase(const rocksdb::Options& options,
                                                          const std::string& path, OpenFor use,
                                                          const std::string& advice = "");

rocksdb::ReadOptions UncachedReads();

// Visits up to `limit` records with keys from `first` to `last`.
absl::Status ScanRange(rocksdb::DB& db, std::string_view first, std::string_view last, size_t limit,
                       std::string_view doing, const Store::VisitRecord& visit);

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_ROCKS_H_
