// The holds that are still open. Closed ones are only in the journal.

#ifndef ENGINE_BOOKS_OPEN_HOLDS_H_
#define ENGINE_BOOKS_OPEN_HOLDS_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "engine/journal/entry.h"

namespace hotledger {

class OpenHolds {
 public:
  struct Due {
    Time deadline;
    Seq seq = 0;
  };

  size_t size() const { return by_seq_.size(); }

  // `entry` is a successful hold.
  void Add(const Entry& entry);

  // `entry` is the successful capture, release or expiry of an open hold.
  void Close(const Entry& entry);

  // Moves back the holds that were placed while the ledger's time was ahead.
  void Correct(const Rewind& rewind);

  // Gives the entry of the hold at `seq`, and its deadline, if it is open. `entry.command` is valid
  // until the next change.
  std::optional<Time> Get(Seq seq, Entry& entry) const;

  bool Contains(Seq seq) const { return by_seq_.contains(seq); }

  // The hold that expires first. Among equal deadlines, the lowest seq comes first.
  std::optional<Due> Earliest() const;

  // The seqs of up to `limit` holds that draw on `account`, newest first.
  std::vector<Seq> DrawingOn(AccountId account, Seq before_seq, size_t limit) const;

  // The seqs of all open holds, in rising order.
  std::vector<Seq> All(Seq up_to = kMaxAmount) const;

 private:
  struct Kept {
    Time placed;
    Time deadline;
    std::string entry;  // A copy, so that a flood of expiries reads no disk.
  };

  absl::btree_map<Seq, Kept> by_seq_;
  absl::btree_set<std::pair<Time, Seq>> by_deadline_;
  absl::btree_set<std::pair<AccountId, Seq>> by_payer_;
  std::string scratch_;
};

inline bool IsOpenHold(const Entry& entry, const OpenHolds& holds) {
  return entry.effect() == Effect::kPlacesHold && holds.Contains(entry.seq);
}

}  // namespace hotledger

#endif  // ENGINE_BOOKS_OPEN_HOLDS_H_
