// A SHA-256 chain over the journal, which shows whether history has been rewritten. The digest at a
// seq is the hash of the digest at the end of the block before, followed by the bytes of the
// entry's own block from its first seq to the end of that entry. The digest at 0 is all zeros.

#ifndef ENGINE_HISTORY_DIGEST_H_
#define ENGINE_HISTORY_DIGEST_H_

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "hotledger/commands.h"

namespace hotledger {

using HistoryDigest = std::array<unsigned char, 32>;

// The digest at `seq`, or at the end of `block` if that comes first, given that before the block.
HistoryDigest ExtendDigest(const HistoryDigest& before, std::string_view block,
                           Seq seq = kMaxAmount);

// 64 hex digits.
std::string DigestText(const HistoryDigest& digest);

}  // namespace hotledger

#endif  // ENGINE_HISTORY_DIGEST_H_
