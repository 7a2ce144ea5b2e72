#ifndef STORAGE_TORN_MANIFEST_H_
#define STORAGE_TORN_MANIFEST_H_

#include <rocksdb/env.h>

#include <functional>
#include <string>

namespace hotledger {

// Calls `open`, which opens the database in `path`. A power cut may leave the last write to its
// MANIFEST torn, which RocksDB takes for corruption. So if it finds that, this cuts the write off,
// keeps the file as it was beside it, and calls `open` again. The caller must then check that
// nothing is missing, as the same is done to a write that was whole and has since been damaged.
rocksdb::Status OpenDespiteTornManifest(rocksdb::Env& env, const std::string& path,
                                        const std::function<rocksdb::Status()>& open);

}  // namespace hotledger

#endif  // STORAGE_TORN_MANIFEST_H_
