// The journal's database, which stores each block, packed, under its first seq, big-endian. Keys
// only rise, so compaction moves files without rewriting them. No other data shares its write-ahead
// log (WAL) or its write queue, so nothing else delays a commit.

#ifndef STORAGE_ROCKSDB_JOURNAL_DB_H_
#define STORAGE_ROCKSDB_JOURNAL_DB_H_

#include <rocksdb/db.h>
#include <rocksdb/write_batch.h>

#include <memory>
#include <span>
#include <string>

#include "engine/store.h"
#include "storage/folder.h"
#include "storage/rocksdb/flush_filter.h"
#include "storage/rocksdb/head_note.h"

namespace hotledger {

// See Store for what each call promises.
class JournalDb {
 public:
  enum class Mode : uint8_t {
    kCreate,
    kWrite,
    kReadOnly,
    kTrustEnd,  // As kWrite, but it ignores the HEAD file, and starts one at new_head_path().
  };

  // Fails, and changes nothing, if an acknowledged entry is missing from the journal's end. `env`
  // is the folder's own, or for kReadOnly a memory overlay on it. With an archive, blocks are
  // sealed at once, so they stay in memory until most need no flush.
  static absl::StatusOr<JournalDb> Open(const Folder& folder, rocksdb::Env& env, Mode mode,
                                        bool has_archive);

  Seq end_when_opened() const { return end_when_opened_; }

  absl::Status Append(std::span<const StoredBlock> blocks);
  absl::StatusOr<bool> Get(Seq first_seq, std::string& bytes);
  absl::StatusOr<bool> Find(Seq seq, std::string& bytes);
  absl::Status Scan(Seq first_seq, Seq last_seq, const Store::Visit& visit);
  // Unless `may_write`, it only deletes files.
  absl::Status Trim(Seq seq, bool may_write);

 private:
  JournalDb(std::unique_ptr<rocksdb::DB> db, HeadNote note, std::shared_ptr<FlushFilter> filter)
      : db_(std::move(db)), note_(std::move(note)), filter_(std::move(filter)) {}

  absl::Status JoinSmallFiles();
  Seq LastBlockInFiles() const;

  std::unique_ptr<rocksdb::DB> db_;
  HeadNote note_;
  std::shared_ptr<FlushFilter> filter_;
  Seq end_when_opened_ = 0;
  int64_t trims_ = 0;  // Those that reached the memtable.
  bool appended_ = false;
  rocksdb::WriteBatch batch_;
  std::string packed_;
  absl::Status failure_;
};

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_JOURNAL_DB_H_
