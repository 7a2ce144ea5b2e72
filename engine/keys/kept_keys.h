// The entries that outlive their segments, as records in the derived state. They are copied there
// from the tables that snapshots name, so that one is found by its key or its seq with a single
// read.

#ifndef ENGINE_KEYS_KEPT_KEYS_H_
#define ENGINE_KEYS_KEPT_KEYS_H_

#include <vector>

#include "engine/history/table.h"
#include "engine/journal/owned_entry.h"
#include "engine/keys/key_run.h"
#include "engine/records.h"

namespace hotledger {

class Hasher;

// Stores the entries of a kept table, and adds the keys among them to `keys`.
absl::Status ImportKept(const Table& table, const Hasher& hasher, RecordStore& store,
                        std::vector<KeyRecord>& keys);

// Adds to `keys` the kept ones whose hashes are from `first` to `last`.
absl::Status ReadKeptKeys(RecordStore& store, KeyHash first, KeyHash last,
                          std::vector<KeyRecord>& keys);

// Leaves `entry` empty unless the one at `seq` is kept.
absl::Status ReadKeptEntry(RecordStore& store, Seq seq, OwnedEntry& entry);

}  // namespace hotledger

#endif  // ENGINE_KEYS_KEPT_KEYS_H_
