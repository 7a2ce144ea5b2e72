// Reads what a refund needs to know of grants that have closed and left memory.

#ifndef ENGINE_SEQUENCER_GRANT_FINDER_H_
#define ENGINE_SEQUENCER_GRANT_FINDER_H_

#include <vector>

#include "engine/books/books.h"
#include "engine/history/snapshot.h"
#include "engine/journal/journal.h"

namespace hotledger {

// Gives, in order of seq, those that `entry` drew on or made. It must come after `base`, which may
// be null.
//
// A grant has a record if any of it has lapsed, or if a refund has opened it again. Any other has
// been open from its credit until `entry`, so either that credit or the base has its label.
absl::Status FindClosedGrants(const Entry& entry, const Books& books, RecordStore& records,
                              const Snapshot* base, JournalCursor& cursor,
                              std::vector<ClosedGrant>& grants);

}  // namespace hotledger

#endif  // ENGINE_SEQUENCER_GRANT_FINDER_H_
