// Stores each page set in a plain file. Reading a page takes one read, whereas RocksDB would search
// an index first.
//
// Each call to Add appends one chunk to the set's file:
//
//   u32  how many pages
//   u32  each one's length, with its checksum
//   u32  a checksum of the above
//   ...  each page, then its checksum (u32)
//
// A checksum is the low half of XXH3, seeded with the numbers of the set and of the (first) page.

#ifndef STORAGE_ROCKSDB_PAGE_FILES_H_
#define STORAGE_ROCKSDB_PAGE_FILES_H_

#include <rocksdb/env.h>

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/base/mutex.h"
#include "engine/store.h"

namespace hotledger {

// See Store for what each call promises.
class PageFiles {
 public:
  // Other files in `folder` are left alone. A missing folder holds no page sets.
  static absl::StatusOr<std::unique_ptr<PageFiles>> Open(rocksdb::Env& env,
                                                         const std::string& folder);

  absl::Status Add(Store::PageSet set, int64_t first_page, std::span<const std::string_view> pages);
  absl::Status Get(Store::PageSet set, int64_t page, std::string& bytes) const;
  absl::Status Scan(Store::PageSet set, int64_t first_page, int64_t count,
                    const Store::Visit& visit) const;
  absl::Status KeepOnly(std::span<const Store::PageSet> sets);

 private:
  // A page's offset in its file (40 bits), then its length (24).
  struct Place {
    uint64_t offset() const { return bits >> 24; }
    size_t length() const { return bits & 0xFFFFFF; }

    uint64_t bits;
  };
  struct File {
    std::unique_ptr<rocksdb::RandomAccessFile> reader;
    std::unique_ptr<rocksdb::WritableFile> writer;
    std::vector<Place> places;
    uint64_t size = 0;
  };

  PageFiles(rocksdb::Env& env, std::string folder) : env_(env), folder_(std::move(folder)) {}

  std::string PathOf(Store::PageSet set) const;
  File& FileOf(Store::PageSet set);
  absl::Status Load(Store::PageSet set, uint64_t file_size);
  static void AddPlaces(std::string_view header, File& file);
  absl::Status Read(Store::PageSet set, int64_t first_page, int64_t count, std::string& bytes,
                    List<Place>& places) const;
  absl::StatusOr<std::string_view> Checked(Store::PageSet set, int64_t page,
                                           std::string_view bytes) const;

  rocksdb::Env& env_;
  const std::string folder_;
  // There is one writing thread. It needs the lock only to change the map or a file's `places`.
  mutable SharedMutex mutex_;
  std::map<Store::PageSet, File> files_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_PAGE_FILES_H_
