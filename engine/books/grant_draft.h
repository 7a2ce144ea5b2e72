// The part of a Draft that concerns grants. The entry's changes are working copies of the grants
// that it touches. The balances and the checks are the Draft's, except for what lapses.

#ifndef ENGINE_BOOKS_GRANT_DRAFT_H_
#define ENGINE_BOOKS_GRANT_DRAFT_H_

#include <memory>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "engine/books/original.h"

namespace hotledger {

// One entry, or one atomic group, takes no more than this, so that it fits one append to etcd.
inline constexpr size_t kMaxEntryBytes = size_t{768} << 10;

class GrantDraft {
 public:
  // What happens to the money that is drawn.
  enum class Use : uint8_t { kSpend, kPin, kReturn };

  GrantDraft(const Books& books, const Original& original, Entry& entry)
      : books_(books), original_(original), entry_(entry) {}

  bool MayHaveGrants(const Account& account) const {
    return account.grants != nullptr || !entry_.grants.empty();
  }

  void Add(Party party, const GrantRank& rank, GrantFunds funds);

  // Takes as much of `amount` as the free part of the account's grants covers, in their order.
  void Take(Party party, size_t leg, Amount amount, Use use);

  // The same from one grant. Returns how much that was.
  Amount TakeFrom(Party party, const GrantRank& rank, Amount amount);

  // Lets all the free part of a grant lapse, and returns how much that was.
  Amount Expire(Party party, const GrantRank& rank);

  // Each of these acts on `pieces`, which SliceOf has cut for one leg that `party` paid.
  void SpendPinned(Party party, std::span<const Piece> pieces);
  void Unpin(Party party, std::span<const Piece> pieces);
  void GiveBack(Party party, std::span<const Piece> pieces);

  // The balance without the grants.
  Amount PlainBalanceOf(Party party) const;

  // Lets grants pay for each plain balance that is below 0.
  void PayDebts();

  bool IsTooLarge() const;

 private:
  size_t PlaceOf(Seq seq);
  size_t Change(Party party, const GrantRank& rank);
  void Grow(size_t place, Amount amount);
  void LapseIfExpired(size_t place, Amount amount);
  Amount TakeFree(size_t place, size_t leg, Amount amount, Use use);

  const Books& books_;
  const Original& original_;
  Entry& entry_;
  List<Amount> growth_;  // By posting: how much more remains of its grants than before.
  bool opens_any_ = false;
  std::unique_ptr<absl::flat_hash_map<Seq, size_t>> places_;  // Of the changes, if many.
};

// The pieces of `leg` that make up its amount from `from` to `to`, counted in the order of drawing.
// If `pieces` end before `to`, a piece of plain money fills the rest.
List<Piece> SliceOf(std::span<const Piece> pieces, size_t leg, Amount from, Amount to);

}  // namespace hotledger

#endif  // ENGINE_BOOKS_GRANT_DRAFT_H_
