// How long a ledger remembers keys and keeps entries. Whether a key stops a repeat follows from
// entries alone, so a standby, a restore and an audit all agree with the leader. The Pruner frees
// memory and disk some time later, and until then lookups and refunds still find old entries.

#ifndef ENGINE_BOOKS_RETENTION_H_
#define ENGINE_BOOKS_RETENTION_H_

#include <algorithm>
#include <chrono>
#include <optional>

#include "engine/journal/entry.h"

namespace hotledger {

// A caller's clock may be this far ahead of the ledger's. Keys are remembered for this much longer
// than `keys_ms`, so that a forgotten key always belongs to a command that is `too_late`.
inline constexpr Time::duration kCallerClockSlack = std::chrono::minutes(1);

struct Retention {
  bool operator==(const Retention&) const = default;

  // A command that happened before this is too late. It never moves back when `keys_ms` is raised.
  std::optional<Time> TooLateBefore(Time now) const {
    if (!keys_ms) return too_late_before;
    return std::max<std::optional<Time>>(too_late_before,
                                         now - std::chrono::milliseconds(*keys_ms));
  }

  bool IsTooLate(std::optional<Time> happened_at, Time now) const {
    return happened_at && happened_at < TooLateBefore(now);
  }

  // Whether the key of an entry that was written at `time` no longer stops a repeat, unless it is
  // kept.
  bool HasForgotten(Time time, Time now) const {
    return time + kCallerClockSlack < TooLateBefore(now);
  }

  // The retention after `change`, which runs at `now`.
  Retention After(const Retain& change, Time now) const;

  Seq seq = 0;                       // Of the last `retain`, or 0.
  std::optional<int64_t> keys_ms{};  // Both are empty for "for good".
  std::optional<int64_t> history_ms{};
  bool discard = false;
  std::optional<Time> too_late_before{};  // As of the last change.
};
BOOST_DESCRIBE_STRUCT(Retention, (), (seq, keys_ms, history_ms, discard, too_late_before))

// Says why a ledger can't take `change`, if it can't.
std::optional<std::string_view> ProblemWith(const Retain& change, const Retention& before,
                                            bool has_archive);

// Whether `entry` must give its first reply for good: an `open`, a grant, or a write whose key is
// kept.
bool IsKept(const Entry& entry);

}  // namespace hotledger

#endif  // ENGINE_BOOKS_RETENTION_H_
