// Entries are never rewritten, so a ledger whose time ran ahead is set right by a later entry. That
// entry says how to read the times before it, which keeps them in order for searches by time.

#ifndef ENGINE_JOURNAL_REWIND_H_
#define ENGINE_JOURNAL_REWIND_H_

#include <algorithm>
#include <chrono>
#include <vector>

#include "engine/format/fields.h"

namespace hotledger {

struct Rewind {
  bool operator==(const Rewind&) const = default;

  // An earlier time that lies beyond `to` moves back as far as the clock did, but not past `floor`.
  Time Correct(Time time) const {
    return time <= to ? time : std::clamp(time - (from - to), floor, to);
  }

  Seq seq = 0;   // The seq of the entry that records this rewind.
  Time from{};   // The ledger's time just before that entry,
  Time to{};     // and from it on.
  Time floor{};  // The time of the last entry that is not beyond `to`.
};
BOOST_DESCRIBE_STRUCT(Rewind, (), (seq, from, to, floor))

// All of a ledger's rewinds, oldest first. Most ledgers have none.
using Rewinds = std::vector<Rewind>;

// The true time of the entry at `seq`, which recorded `time`.
inline Time CorrectedTime(const Rewinds& rewinds, Seq seq, Time time) {
  for (const Rewind& rewind : rewinds) {
    if (seq < rewind.seq) time = rewind.Correct(time);
  }
  return time;
}

}  // namespace hotledger

#endif  // ENGINE_JOURNAL_REWIND_H_
