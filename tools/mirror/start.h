// Brings the mirror's tables to a point that the feed can go on from. Each function works in one
// transaction, and changes nothing if another mirror has moved the cursor meanwhile. Each makes its
// own connections, as a server may close one that is idle while the ledger is read.

#ifndef TOOLS_MIRROR_START_H_
#define TOOLS_MIRROR_START_H_

#include "hotledger/feed.h"
#include "tools/mirror/mirror.h"

namespace hotledger {

// Fills empty tables, whose cursor is `cursor`, with the present accounts and grants as of one seq.
absl::Status StartFromSnapshot(Ledger& ledger, const MirrorPlace& place,
                               const FeedPosition& cursor);

// Takes tables that are at `cursor`, in the history before a restore, back to the last entry that
// they share with the ledger, which ends at `end`. Fails with kAborted if that can't be found.
absl::Status UndoLostEntries(Ledger& ledger, const MirrorPlace& place, const FeedPosition& cursor,
                             const FeedPosition& end);

}  // namespace hotledger

#endif  // TOOLS_MIRROR_START_H_
