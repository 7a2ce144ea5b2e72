// What both of a ledger's RocksDB databases share.

#ifndef STORAGE_ROCKSDB_ROCKS_H_
#define STORAGE_ROCKSDB_ROCKS_H_

#include <rocksdb/db.h>
#include <rocksdb/options.h>
#include <rocksdb/table.h>

#include <string_view>

#include "absl/status/status.h"
#include "engine/store.h"

namespace hotledger {

// `doing` is such as "writing the journal". Corruption becomes kDataLoss.
absl::Status FromRocks(const rocksdb::Status& status, std::string_view doing);

// For values that are already packed, read at random. The system's page cache is the cache.
rocksdb::Options DatabaseOptions(rocksdb::Env& env, size_t block_bytes);

// Each open starts a WAL, and RocksDB 7.8 deletes old ones only after a flush, so those of openings
// that wrote nothing would pile up.
absl::Status DeleteEmptyWals(rocksdb::Env& env, const std::string& path);

enum class OpenFor : uint8_t { kReading, kWriting };
// `advice` follows the path in an error.
absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenDatabase(const rocksdb::Options& options,
                                                          const std::string& path, OpenFor use,
                                                          const std::string& advice = "");

rocksdb::ReadOptions UncachedReads();

// Visits up to `limit` records with keys from `first` to `last`.
absl::Status ScanRange(rocksdb::DB& db, std::string_view first, std::string_view last, size_t limit,
                       std::string_view doing, const Store::VisitRecord& visit);

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_ROCKS_H_
