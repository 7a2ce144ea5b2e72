// What the ledger knows of the key that a command refers back to.

#ifndef ENGINE_BOOKS_ORIGINAL_H_
#define ENGINE_BOOKS_ORIGINAL_H_

#include <span>

#include "engine/books/books.h"

namespace hotledger {

struct Original {
  const Entry* entry = nullptr;        // Null if the key is unused.
  const Entry* last_sequel = nullptr;  // Its latest refund, or what ended it if it is a hold.
  bool open = false;                   // It is a hold, and still open.
  // Those of its grants that are no longer in the books, in order of seq.
  std::span<const ClosedGrant> stored_grants{};
};

// Whether it is a hold that has expired, and has not been captured since.
inline bool HasExpired(const Original& hold) {
  return hold.last_sequel != nullptr && hold.last_sequel->op() == kOp<Expire>;
}

// Whether `entry` moved money that a refund can move back.
inline bool IsRefundable(const Entry& entry) {
  return entry.ok() &&
         (entry.effect() == Effect::kMovesMoney || entry.effect() == Effect::kCapturesHold);
}

// Null unless `entry` is a credit that made a grant.
inline const GrantRank* GrantMadeBy(const Entry& entry) {
  return !entry.grants.empty() && entry.grants.front().rank.seq == entry.seq
             ? &entry.grants.front().rank
             : nullptr;
}

// Visits the account and the seq of each grant that a refund of `entry` may need, and that is not
// open.
template <class Visit>
void ForEachClosedGrant(const Entry& entry, const AccountTable& accounts, Visit visit) {
  if (!IsRefundable(entry)) return;
  for (const GrantChange& change : entry.grants) {
    const AccountId account = entry.posting(change.party).account;
    if (FindOpenGrant(accounts[account], change.rank) == nullptr) visit(account, change.rank.seq);
  }
}

// One of the grants that ForEachClosedGrant visits.
GrantFunds ClosedGrantOf(const Original& original, Seq seq, const Books& books);

// What a leg of `original` has moved, and a refund can still move back.
Amount Refundable(const Original& original, size_t leg, const Books& books);

}  // namespace hotledger

#endif  // ENGINE_BOOKS_ORIGINAL_H_
