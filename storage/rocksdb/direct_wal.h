// The journal's WAL, written so that a sync costs as little as the disk allows.

#ifndef STORAGE_ROCKSDB_DIRECT_WAL_H_
#define STORAGE_ROCKSDB_DIRECT_WAL_H_

#include <rocksdb/file_system.h>

#include <memory>
#include <string>

#include "storage/rocksdb/io_pacer.h"

namespace hotledger {

// What is appended waits in memory, and a sync writes it past the page cache, in whole pages. While
// syncs are small it also keeps zeros, which RocksDB reads as padding, ahead of the end, so that a
// sync changes neither the file's length nor its blocks. The two halve a sync's time and its CPU.
rocksdb::IOStatus NewDirectWal(rocksdb::FileSystem& system, const std::string& path,
                               const rocksdb::FileOptions& options, IoPacer& pacer,
                               std::unique_ptr<rocksdb::FSWritableFile>* file);

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_DIRECT_WAL_H_
