// How far the journal had got, noted outside RocksDB, which can't tell that its WAL was cut at a
// record's end or deleted.
//
// The file has two slots, a sector apart, written in turn: a seq (8 bytes), then its checksum (8).
// It is written after each sync and before any reply, but not synced, so it is exact unless the
// power was cut, and a lower bound then.

#ifndef STORAGE_ROCKSDB_HEAD_NOTE_H_
#define STORAGE_ROCKSDB_HEAD_NOTE_H_

#include <rocksdb/env.h>

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "hotledger/commands.h"

namespace hotledger {

class HeadNote {
 public:
  // Replaces the file, durably, with one that says 0.
  static absl::Status Create(rocksdb::Env& env, const std::string& path, uint64_t ledger);

  static absl::StatusOr<HeadNote> Open(rocksdb::Env& env, const std::string& path, uint64_t ledger);

  Seq seq() const { return seq_; }
  absl::Status Write(Seq seq);

 private:
  std::unique_ptr<rocksdb::RandomRWFile> file_;
  uint64_t ledger_ = 0;
  Seq seq_ = -1;
  size_t next_slot_ = 0;
};

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_HEAD_NOTE_H_
