// The journal's unit of storage: consecutive entries of one group.
//
//   u64  checksum   XXH3 of the rest of the block, seeded with the ledger's id
//   u64  previous   the checksum of the block before, or 0: this chains the whole history
//   i64  first seq
//   i64  time       of every entry here
//   ...  a record for each Entry
//
// An empty record, followed by one that holds an Author, says who wrote the entries from there on.
// Every block starts with such a pair, except those of format 1.

#ifndef ENGINE_JOURNAL_BLOCK_H_
#define ENGINE_JOURNAL_BLOCK_H_

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "engine/format/codec.h"
#include "engine/format/hash.h"
#include "engine/journal/entry.h"
#include "hotledger/commands.h"

namespace hotledger {

struct BlockHeader {
  uint64_t checksum = 0;
  uint64_t previous = 0;
  Seq first_seq = 0;
  Time time{};
};
static_assert(sizeof(BlockHeader) == 32);

// A block starts at every multiple of this, so under load a seq's block is found without a search.
// Blocks are small because a resend or refund of an old entry reads a whole one.
inline constexpr Seq kBlockEntries = 32;

// No block starts inside an atomic group, so one may reach past the next multiple.
inline constexpr Seq kMostBlockEntries = kBlockEntries + static_cast<Seq>(kMaxSteps);

// A block also ends once it holds this many bytes.
inline constexpr size_t kBlockBytes = size_t{16} << 10;

inline BlockHeader HeaderOf(std::string_view block) { return LoadFixed<BlockHeader>(block.data()); }

inline void AppendAuthor(std::string& block, const Author& author) {
  AppendText(block, "");
  AppendRecord(block, author);
}

// Goes through the entries of a block, which must be longer than its header.
class BlockReader {
 public:
  BlockReader() = default;
  explicit BlockReader(std::string_view block)
      : rest_(block.substr(sizeof(BlockHeader))),
        entry_{.seq = HeaderOf(block).first_seq - 1, .time = HeaderOf(block).time} {}

  // Moves to the next entry, or at first to the first one. False if there is none.
  bool Next() {
    if (rest_.empty()) return false;
    ++entry_.seq;
    entry_.record = rest_.Record();
    // If the author is malformed, the record stays empty, which no entry decodes from.
    if (entry_.record.empty() && Decode(rest_.Record(), entry_.author)) {
      entry_.record = rest_.Record();
    }
    return true;
  }

  const EncodedEntry& entry() const { return entry_; }

 private:
  Reader rest_{std::string_view()};
  EncodedEntry entry_;
};

// The last seq of the atomic group that the entry at `seq` is in, or else `seq`. `block` holds it.
inline Seq EndOfGroupIn(std::string_view block, Seq seq) {
  Entry entry;
  Seq end = seq;
  for (BlockReader reader(block); reader.Next() && reader.entry().seq <= seq;) {
    if (reader.entry().Decode(entry) && entry.group)
      end = std::max(end, entry.seq + entry.group->entries);
  }
  return end;
}

inline Seq LastSeqOf(std::string_view block) {
  BlockReader reader(block);
  while (reader.Next()) {
  }
  return reader.entry().seq;
}

inline uint64_t ChecksumOf(std::string_view block, uint64_t ledger) {
  return Hash(block.substr(sizeof(BlockHeader::checksum)), ledger);
}

}  // namespace hotledger

#endif  // ENGINE_JOURNAL_BLOCK_H_
