// The journal's write-ahead log (WAL), written so that a sync costs as little as the disk allows.

#ifndef STORAGE_ROCKSDB_DIRECT_WAL_H_
#define STORAGE_ROCKSDB_DIRECT_WAL_H_

#include <rocksdb/file_system.h>

#include <memory>
#include <string>

#include "storage/rocksdb/io_pacer.h"

namespace hotledger {

// Creates a file that buffers appended data in memory. A sync writes it in whole pages, bypassing
// the page cache. While syncs are small, the file also keeps zeros ahead of its end, which RocksDB
// reads as padding, so that a sync changes neither the file's length nor its list of blocks.
// Together these halve the time and the CPU that a sync takes.
rocksdb::IOStatus NewDirectWal(rocksdb::FileSystem& system, const std::string& path,
                               const rocksdb::FileOptions& options, IoPacer& pacer,
                               std::unique_ptr<rocksdb::FSWritableFile>* file);

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_DIRECT_WAL_H_
