// The journal's unit of storage: consecutive entries of one group.
//
//   u64  checksum   XXH3 of the rest of the block, seeded with the ledger's id
//   u64  previous   the checksum of the block before, or 0: this chains the whole history
//   i64  first seq
//   i64  time       of every entry here
//   ...  a record for each Entry

#ifndef ENGINE_JOURNAL_BLOCK_H_
#define ENGINE_JOURNAL_BLOCK_H_

#include <cstdint>
#include <string_view>

#include "engine/format/codec.h"
#include "engine/format/hash.h"
#include "hotledger/commands.h"

namespace hotledger {

struct BlockHeader {
  uint64_t checksum = 0;
  uint64_t previous = 0;
  Seq first_seq = 0;
  Time time{};
};
static_assert(sizeof(BlockHeader) == 32);

// A block starts at every multiple of this, so under load a seq tells its block without a search.
// Blocks are small because a resend or refund of an old entry reads a whole one.
inline constexpr Seq kBlockEntries = 32;

// A block also ends once it has this much.
inline constexpr size_t kBlockBytes = size_t{16} << 10;

inline BlockHeader HeaderOf(std::string_view block) { return LoadFixed<BlockHeader>(block.data()); }

inline std::string_view RecordsOf(std::string_view block) {
  return block.substr(sizeof(BlockHeader));
}

inline Seq LastSeqOf(std::string_view block) {
  Seq seq = HeaderOf(block).first_seq - 1;
  for (Reader records(RecordsOf(block)); !records.empty(); records.Record()) ++seq;
  return seq;
}

inline uint64_t ChecksumOf(std::string_view block, uint64_t ledger) {
  return Hash(block.substr(sizeof(BlockHeader::checksum)), ledger);
}

}  // namespace hotledger

#endif  // ENGINE_JOURNAL_BLOCK_H_
