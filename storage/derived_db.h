// The database of all that can be rebuilt from the journal. It has no WAL. Records go through a
// memtable; page sets are written straight to files, and deleted as files, so they are never
// compacted.

#ifndef STORAGE_DERIVED_DB_H_
#define STORAGE_DERIVED_DB_H_

#include <rocksdb/db.h>

#include <memory>
#include <span>
#include <string>

#include "engine/store.h"

namespace hotledger {

// See Store for what each call promises.
class DerivedDb {
 public:
  // Creates it if it is missing.
  static absl::StatusOr<DerivedDb> Open(rocksdb::Env& env, const std::string& path);

  absl::Status PutRecords(const Store::Records& records);
  absl::Status SyncRecords();
  absl::Status ScanRecords(std::string_view first, std::string_view last, size_t limit,
                           const Store::VisitRecord& visit);

  absl::Status AddPages(Store::PageSet set, int64_t first_page,
                        std::span<const std::string_view> pages);
  absl::Status GetPage(Store::PageSet set, int64_t page, std::string& bytes);
  absl::Status ScanPages(Store::PageSet set, int64_t first_page, int64_t count,
                         const Store::Visit& visit);
  absl::Status KeepOnlyPageSets(std::span<const Store::PageSet> sets);

 private:
  std::unique_ptr<rocksdb::DB> db_;
  std::unique_ptr<rocksdb::ColumnFamilyHandle> records_;
  std::unique_ptr<rocksdb::ColumnFamilyHandle> pages_;
};

}  // namespace hotledger

#endif  // STORAGE_DERIVED_DB_H_
