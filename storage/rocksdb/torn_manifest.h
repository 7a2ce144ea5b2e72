#ifndef STORAGE_ROCKSDB_TORN_MANIFEST_H_
#define STORAGE_ROCKSDB_TORN_MANIFEST_H_

#include <rocksdb/env.h>

#include <functional>
#include <string>

#include "absl/status/status.h"

namespace hotledger {

// Calls `open`, which opens the database in `path` and checks that nothing is missing from it.
//
// A power cut may tear the last write to the database's MANIFEST, which RocksDB reports as
// corruption. So if `open` finds damage, this cuts that write off and calls `open` again. If that
// fails too, it restores the MANIFEST and returns the first error.
absl::Status OpenDespiteTornManifest(rocksdb::Env& env, const std::string& path,
                                     const std::function<absl::Status()>& open);

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_TORN_MANIFEST_H_
