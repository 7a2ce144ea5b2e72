// The open grants of one account.

#ifndef ENGINE_BOOKS_ACCOUNT_GRANTS_H_
#define ENGINE_BOOKS_ACCOUNT_GRANTS_H_

#include <optional>
#include <utility>

#include "absl/container/btree_map.h"
#include "engine/journal/grant_parts.h"

namespace hotledger {

// Most payments draw only on the first grant, so that one is kept here rather than in the tree,
// where it would cost another cache miss.
class AccountGrants {
 public:
  bool empty() const { return first_.second.remaining == 0; }
  size_t size() const { return empty() ? 0 : 1 + others_.size(); }
  Amount remaining() const { return remaining_; }  // Of them all.

  const GrantFunds* Find(const GrantRank& rank) const {
    if (first_.first.seq == rank.seq) return &first_.second;
    const auto found = others_.find(rank);
    return found != others_.end() ? &found->second : nullptr;
  }

  // Calls `visit` with each rank and its funds, in the order of spending, while it returns true.
  template <class Visit>
  void ForEach(Visit visit) const {
    if (empty() || !visit(first_.first, first_.second)) return;
    for (const auto& [rank, funds] : others_) {
      if (!visit(rank, funds)) return;
    }
  }

  // The first grant to expire that has a free part. Among equal deadlines, it has the lowest seq.
  std::optional<GrantRank> FirstToExpire() const;

  void Add(const GrantRank& rank, GrantFunds funds);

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
  std::pair<GrantRank, GrantFunds> first_;
  absl::btree_map<GrantRank, GrantFunds> others_;
  // The account's place in the GrantBook's queue: a deadline and a seq. None of its grants that has
  // a free part expires sooner.
  std::optional<std::pair<Time, Seq>> queued_;
};

}  // namespace hotledger

#endif  // ENGINE_BOOKS_ACCOUNT_GRANTS_H_
