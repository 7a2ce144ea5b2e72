// The database of derived records. It has no WAL: what a crash takes is made again from the
// journal.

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
  // Creates it if it is missing.
  static absl::StatusOr<RecordsDb> Open(rocksdb::Env& env, const std::string& path);

  absl::Status Put(const Store::Records& records);
  absl::Status Sync();
  absl::Status Scan(std::string_view first, std::string_view last, size_t limit,
                    const Store::VisitRecord& visit);

 private:
  explicit RecordsDb(std::unique_ptr<rocksdb::DB> db) : db_(std::move(db)) {}

  std::unique_ptr<rocksdb::DB> db_;
};

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_RECORDS_DB_H_
