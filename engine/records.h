// The keys of the derived records in a Store: a letter, then big-endian numbers.

#ifndef ENGINE_RECORDS_H_
#define ENGINE_RECORDS_H_

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/base/check.h"
#include "engine/format/codec.h"
#include "engine/store.h"

namespace hotledger {

enum class RecordKind : char {
  kAccountPage = 'a',  // page number
  kCheckpoint = 'c',
  kClosedGrant = 'g',  // seq
  kAnchor = 'h',       // trail and account id, seq
  kKeptEntry = 'e',    // seq
  kKeptKey = 'K',      // key hash, seq
  kKeyManifest = 'k',
  kTotals = 't',  // seq
};

// Sorts as the numbers do, which must not be negative.
template <class... Number>
std::string OrderedKey(Number... numbers) {
  std::string key;
  (key.append(BytesOf(__builtin_bswap64(static_cast<uint64_t>(numbers)))), ...);
  return key;
}

inline int64_t LastNumberOf(std::string_view key) {
  INVARIANT(key.size() >= sizeof(uint64_t));
  return static_cast<int64_t>(
      __builtin_bswap64(LoadFixed<uint64_t>(key.data() + key.size() - sizeof(uint64_t))));
}

template <class... Number>
std::string RecordKey(RecordKind kind, Number... numbers) {
  return static_cast<char>(kind) + OrderedKey(numbers...);
}

// The error for damage to derived state alone, which can be rebuilt from the journal.
inline absl::Status DerivedDamage(std::string_view what) {
  return absl::DataLossError(fmt::format(
      "the state derived from the journal is damaged: {}; `hotledger rebuild` repairs it", what));
}

// Reads the record at `key` into `value`, which is left alone if there is none.
template <class T>
absl::Status LoadRecord(RecordStore& store, const std::string& key, T& value) {
  return store.ScanRecords(key, key, 1, [&](std::string_view, std::string_view bytes) {
    return Decode(bytes, value)
               ? absl::OkStatus()
               : DerivedDamage(fmt::format("record \"{}\" is malformed", key.front()));
  });
}

}  // namespace hotledger

#endif  // ENGINE_RECORDS_H_
