// The database of derived records. It has no write-ahead log, because records that a crash loses
// are derived again from the journal.

#ifndef STORAGE_ROCKSDB_RECORDS_DB_H_
#define STORAGE_ROCKSDB_RECORDS_DB_H_

#include <rocksdb/db.h>

#include <memory>
#include <string>

#include "engine/store.h"

namespace hotledger {

// See Store for what each call promises.
class RecordsDb {
 public:
  static bool ExistsIn(const std::string& path);

  // Creates the database if it is missing.
  static absl::StatusOr<RecordsDb> Open(rocksdb::Env& env, const std::string& path);

  // Only Scan may be called on the result. A missing database reads as an empty one.
  static absl::StatusOr<RecordsDb> OpenReadOnly(rocksdb::Env& env, const std::string& path);

  absl::Status Put(const Store::Records& records);
  absl::Status Erase(std::span<const std::string> keys);
  absl::Status Sync();
  absl::Status Scan(std::string_view first, std::string_view last, size_t limit,
                    const Store::VisitRecord& visit);

 private:
  explicit RecordsDb(std::unique_ptr<rocksdb::DB> db) : db_(std::move(db)) {}

  std::unique_ptr<rocksdb::DB> db_;  // Null for a missing database.
};

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_RECORDS_DB_H_
