#ifndef STORAGE_ROCKSDB_MEMORY_OVERLAY_H_
#define STORAGE_ROCKSDB_MEMORY_OVERLAY_H_

#include <rocksdb/env.h>

#include <memory>

namespace hotledger {

// Returns an environment for opening databases read-only. It reads the files of `disk`, which must
// outlive it, but keeps whatever is written in memory. A file that was written hides the one on the
// disk from sequential reads, so a torn MANIFEST can be repaired without changing the disk.
std::unique_ptr<rocksdb::Env> NewMemoryOverlay(rocksdb::Env& disk);

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_MEMORY_OVERLAY_H_
