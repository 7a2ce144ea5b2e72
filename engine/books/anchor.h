// Bookmarks in an account's history. Each entry points to the account's previous one, so a read of
// the past can start at an anchor rather than walk back from the latest entry.

#ifndef ENGINE_BOOKS_ANCHOR_H_
#define ENGINE_BOOKS_ANCHOR_H_

#include <string>
#include <tuple>

#include "engine/journal/entry.h"
#include "engine/records.h"

namespace hotledger {

// An account has two chains of entries, so that a flood of refusals slows no other read.
enum class Trail : uint8_t { kChanges, kRefusals };

struct Anchor {
  bool operator<(const Anchor& other) const {
    return std::tie(account, trail, seq) < std::tie(other.account, other.trail, other.seq);
  }

  AccountId account = 0;
  Seq seq = 0;
  Trail trail = Trail::kChanges;

  // Among changes: the account after that entry. Two anchors give the sums between them.
  int64_t version = 0;
  Amount balance = 0;
  absl::int128 inflow = 0;
};
BOOST_DESCRIBE_STRUCT(Anchor, (), (account, seq, trail, version, balance, inflow))

// The key of an anchor's record. The value is the whole anchor, or is empty if format 1 wrote it.
inline std::string AnchorKey(AccountId account, Trail trail, Seq seq) {
  return RecordKey(RecordKind::kAnchor, AccountId{static_cast<uint8_t>(trail)} << 56 | account,
                   seq);
}

}  // namespace hotledger

#endif  // ENGINE_BOOKS_ANCHOR_H_
