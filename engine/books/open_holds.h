// The holds that are still open. Closed ones are only in the journal.

#ifndef ENGINE_BOOKS_OPEN_HOLDS_H_
#define ENGINE_BOOKS_OPEN_HOLDS_H_

#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "engine/journal/entry.h"

namespace hotledger {

// An open hold that is no longer as its entry left it.
struct ChangedHold {
  bool operator==(const ChangedHold&) const = default;

  Seq seq = 0;
  Reservation reservation{};
  Time timed_at{};  // When its deadline was set.
  Time deadline{};
};
BOOST_DESCRIBE_STRUCT(ChangedHold, (), (seq, reservation, timed_at, deadline))

class OpenHolds {
 public:
  struct Due {
    Time deadline;
    Seq seq = 0;
  };

  // All that is known of one hold.
  struct Saved {
    Time placed;
    Time deadline;
    std::string entry;
    std::optional<ChangedHold> changed;
  };

  size_t size() const { return by_seq_.size(); }

  // `entry` is a successful hold. `record` is as for Books::Post.
  void Add(const Entry& entry, std::string_view record = {});

  // `entry` has changed the open hold at `seq`, or is that hold. Only its legs' payers are used.
  void Close(const Entry& entry, Seq seq);
  void Change(const Entry& entry, ChangedHold changed);
  void Restore(const Entry& entry, Seq seq, Saved saved);

  // `entry` is a successful adjust, or a capture that keeps its hold open.
  void Post(const Entry& entry);

  Saved Save(Seq seq) const;

  // Moves back the deadlines that were set while the ledger's time was ahead.
  void Correct(const Rewind& rewind);

  // Gives the entry of the hold at `seq`, and its deadline, if it is open. `entry.command` is valid
  // until the next change.
  std::optional<Time> Get(Seq seq, Entry& entry) const;

  // Null if the hold reserves just what its entry says.
  const Reservation* ChangedReservation(Seq seq) const {
    const auto found = changed_.find(seq);
    return found != changed_.end() ? &found->second.reservation : nullptr;
  }

  // What a leg of the open hold whose entry is `hold` reserves now.
  Amount Reserved(const Entry& hold, size_t leg) const {
    const Reservation* const changed = ChangedReservation(hold.seq);
    return changed != nullptr ? changed->amounts[leg] : hold.moves[leg].amount;
  }

  bool Contains(Seq seq) const { return by_seq_.contains(seq); }

  // The first to expire of all holds, or of those that draw on one account. Among equal deadlines,
  // the lowest seq comes first.
  std::optional<Due> Earliest() const;
  std::optional<Due> EarliestOf(AccountId account) const;

  // The seqs of up to `limit` holds that draw on `account`, newest first.
  std::vector<Seq> DrawingOn(AccountId account, Seq before_seq, size_t limit) const;

  // All open holds, and those that have changed, in order of seq.
  std::vector<Seq> All(Seq up_to = kMaxAmount) const;
  std::vector<ChangedHold> AllChanged() const;

 private:
  struct Kept {
    Time placed;
    Time deadline;
    std::string entry;  // A copy, so that a flood of expiries reads no disk.
  };

  void Link(const Entry& entry, Seq seq, Time deadline);
  void Unlink(const Entry& entry, Seq seq, Time deadline);
  void MoveDeadline(const Entry& entry, Seq seq, Time deadline);

  absl::btree_map<Seq, Kept> by_seq_;
  absl::btree_map<Seq, ChangedHold> changed_;
  absl::btree_set<std::pair<Time, Seq>> by_deadline_;
  absl::btree_set<std::pair<AccountId, Seq>> by_payer_;
  absl::btree_set<std::tuple<AccountId, Time, Seq>> by_payer_and_deadline_;
  std::string scratch_;
};

inline bool IsOpenHold(const Entry& entry, const OpenHolds& holds) {
  return entry.effect() == Effect::kPlacesHold && holds.Contains(entry.seq);
}

}  // namespace hotledger

#endif  // ENGINE_BOOKS_OPEN_HOLDS_H_
