// The file system through which a ledger's databases reach the disk.

#ifndef STORAGE_ROCKSDB_HALTING_FILES_H_
#define STORAGE_ROCKSDB_HALTING_FILES_H_

#include <rocksdb/env.h>

#include <filesystem>
#include <memory>

#include "absl/status/status.h"

namespace hotledger {

// Returns RocksDB's default environment with another file system and clock.
std::unique_ptr<rocksdb::Env> EnvWith(const std::shared_ptr<rocksdb::FileSystem>& files,
                                      const std::shared_ptr<rocksdb::SystemClock>& clock);

// Halts at the first I/O error: it remembers the error, and never changes a file again. RocksDB 7.8
// can't safely carry on after one. It may take a failed read for the end of the data, even while
// compacting, and after a failed write to its MANIFEST it may delete a file that the write did
// record. Thread-safe.
class HaltingFiles {
 public:
  explicit HaltingFiles(rocksdb::Env& base);

  rocksdb::Env& env() const { return *env_; }

  // Halts as an I/O error would, unless it has halted already.
  void Halt(const absl::Status& why);

  // Why it has halted, or OK.
  absl::Status failure() const;

  // Returns `result`, or the failure if there has been one, since that may have made it wrong.
  template <class Result>
  Result UnlessHalted(Result result) const {
    absl::Status failure = this->failure();
    return failure.ok() ? std::move(result) : Result(std::move(failure));
  }

  // Whether the journal has opened a write-ahead log, and its latest is not in `journal_folder`.
  bool WalIsGoneFrom(const std::filesystem::path& journal_folder) const;

 private:
  class System;

  std::shared_ptr<System> system_;
  std::unique_ptr<rocksdb::Env> env_;
};

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_HALTING_FILES_H_
