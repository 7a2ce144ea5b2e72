// The memory that must be free for the ledger to take new writes. docs/retention.md lists it.

#ifndef ENGINE_MEMORY_RESERVE_H_
#define ENGINE_MEMORY_RESERVE_H_

#include <cstdint>

#include "engine/books/books.h"

namespace hotledger {

// A snapshot is made from books of its own, and is held whole until it is stored.
inline constexpr int64_t kBytesToCopyAnAccount = 200;

// The reserve covers the allocations that are made in one piece, and those of background work that
// goes on while writes are refused.
inline int64_t MemoryReserveBytes(const Books& books, int64_t next_filter_bytes, bool has_archive) {
  constexpr int64_t kBufferBytes = int64_t{96} << 20;
  constexpr int64_t kBytesToIndexAnAccount = 32;  // For doubling the hash table, and for sorting.
  constexpr int64_t kBytesToCopyAHoldOrGrant = 400;
  const int64_t accounts = books.accounts().size();
  const int64_t snapshot_bytes =
      kBytesToCopyAnAccount * accounts +
      kBytesToCopyAHoldOrGrant * static_cast<int64_t>(books.holds().size() + books.grants().size());
  return kBufferBytes + next_filter_bytes + kBytesToIndexAnAccount * accounts +
         (has_archive || books.retention().keys_ms ? snapshot_bytes : 0);
}

}  // namespace hotledger

#endif  // ENGINE_MEMORY_RESERVE_H_
