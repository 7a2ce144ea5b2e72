// The HEAD file, which records the last seq that the journal has synced. It is kept outside
// RocksDB, which can't tell when its write-ahead log was deleted, or cut at the end of a record.
//
// The file has two slots, a sector apart, which are written in turn. Each holds a seq (8 bytes) and
// its checksum (8). A slot is written after each sync of the journal and before any reply, but is
// not synced itself. So the seq is exact after a crash, and a lower bound after a power cut.

#ifndef STORAGE_ROCKSDB_HEAD_NOTE_H_
#define STORAGE_ROCKSDB_HEAD_NOTE_H_

#include <rocksdb/env.h>

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "hotledger/commands.h"
#include "storage/rocksdb/rocks.h"

namespace hotledger {

class HeadNote {
 public:
  // Writes and syncs a file that holds seq 0.
  static absl::Status Create(rocksdb::Env& env, const std::string& path, uint64_t ledger);

  // Write may be called only if `use` is OpenFor::kWriting.
  static absl::StatusOr<HeadNote> Open(rocksdb::Env& env, const std::string& path, uint64_t ledger,
                                       OpenFor use);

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
