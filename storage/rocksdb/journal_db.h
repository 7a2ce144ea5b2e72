// The journal's database: each block under its first seq, big-endian. Keys only rise, so compaction
// only moves files, and nothing else shares this WAL or its write queue.

#ifndef STORAGE_ROCKSDB_JOURNAL_DB_H_
#define STORAGE_ROCKSDB_JOURNAL_DB_H_

#include <rocksdb/db.h>
#include <rocksdb/write_batch.h>

#include <memory>
#include <span>
#include <string>

#include "engine/store.h"
#include "storage/folder.h"
#include "storage/rocksdb/head_note.h"

namespace hotledger {

// See Store for what each call promises.
class JournalDb {
 public:
  // Refuses, and changes nothing, if anything acknowledged is gone from the journal's end. Given
  // the
  // path of a `new_note`, it goes by none and starts one there.
  static absl::StatusOr<JournalDb> Open(const Folder& folder, const std::string& new_note);

  absl::Status Append(std::span<const StoredBlock> blocks);
  absl::StatusOr<bool> Get(Seq first_seq, std::string& bytes);
  absl::StatusOr<bool> Find(Seq seq, std::string& bytes);
  absl::Status Scan(Seq first_seq, Seq last_seq, const Store::Visit& visit);

 private:
  JournalDb(std::unique_ptr<rocksdb::DB> db, HeadNote note)
      : db_(std::move(db)), note_(std::move(note)) {}

  absl::Status JoinSmallFiles();

  std::unique_ptr<rocksdb::DB> db_;
  HeadNote note_;
  rocksdb::WriteBatch batch_;
  absl::Status failure_;
};

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_JOURNAL_DB_H_
