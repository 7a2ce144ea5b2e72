// The open grants of one account.

#ifndef ENGINE_BOOKS_ACCOUNT_GRANTS_H_
#define ENGINE_BOOKS_ACCOUNT_GRANTS_H_

#include <optional>
#include <utility>

#include "engine/books/sorted_grants.h"

namespace hotledger {

// Most payments draw only on the first grant, so that one is kept here rather than with the others,
// where it would cost another cache miss.
class AccountGrants {
 public:
  bool empty() const { return first_.funds.remaining == 0; }
  size_t size() const { return empty() ? 0 : 1 + others_.size(); }
  Amount remaining() const { return remaining_; }  // Of them all.

  const GrantFunds* Find(const GrantRank& rank) const {
    if (first_.rank.seq == rank.seq) return &first_.funds;
    const GrantFunds* found = nullptr;
    others_.ForEachFrom(rank, [&](const GrantRank& next, const GrantFunds& funds) {
      if (next.seq == rank.seq) found = &funds;
      return false;
    });
    return found;
  }

  // Calls `visit` with each rank and its funds, in the order of spending, while it returns true.
  template <class Visit>
  void ForEach(Visit visit) const {
    if (!empty() && visit(first_.rank, first_.funds)) others_.ForEachFrom(first_.rank, visit);
  }

  // The first grant to expire that has a free part. Among equal deadlines, it has the lowest seq.
  std::optional<GrantRank> FirstToExpire() const;

  void Add(RankedGrant grant);

  // Sets the amounts of `open`, which Find has returned. Something must remain.
  void Change(const GrantFunds& open, const GrantFunds& after) {
    auto& funds = const_cast<GrantFunds&>(open);  // NOLINT(*-const-cast)
    remaining_ += after.remaining - funds.remaining;
    funds.remaining = after.remaining;
    funds.held = after.held;
    funds.lapsed = after.lapsed;
  }

  // Returns what the grant was, if it was here.
  std::optional<GrantFunds> Remove(const GrantRank& rank);

 private:
  friend class GrantBook;

  // These two fill the first 64 bytes, up to the label.
  Amount remaining_ = 0;
  RankedGrant first_;
  SortedGrants others_;
  // The account's place in the GrantBook's queue: a deadline and a seq. None of its grants that has
  // a free part expires sooner.
  std::optional<std::pair<Time, Seq>> queued_;
};

}  // namespace hotledger

#endif  // ENGINE_BOOKS_ACCOUNT_GRANTS_H_
