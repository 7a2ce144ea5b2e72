// The way that a ledger's databases reach the disk.

#ifndef STORAGE_ROCKSDB_HALTING_FILES_H_
#define STORAGE_ROCKSDB_HALTING_FILES_H_

#include <rocksdb/env.h>

#include <memory>

#include "absl/status/status.h"

namespace hotledger {

// The usual environment, but for its files and its clock.
std::unique_ptr<rocksdb::Env> EnvWith(const std::shared_ptr<rocksdb::FileSystem>& files,
                                      const std::shared_ptr<rocksdb::SystemClock>& clock);

// After its first I/O error it changes no file again, and remembers the error. RocksDB 7.8 can't be
// left to carry on: it may take a failed read for the end of the data, even while compacting, and
// after a failed write to its MANIFEST it may delete a file that the write did record.
class HaltingFiles {
 public:
  explicit HaltingFiles(rocksdb::Env& base);

  rocksdb::Env& env() const { return *env_; }

  // `result`, unless an error has struck, which may have made it wrong. For any thread.
  template <class Result>
  Result Vouch(Result result) const {
    absl::Status failure = this->failure();
    return failure.ok() ? std::move(result) : Result(std::move(failure));
  }

 private:
  class System;

  absl::Status failure() const;

  std::shared_ptr<System> system_;
  std::unique_ptr<rocksdb::Env> env_;
};

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_HALTING_FILES_H_
