#include "engine/books/grant_draft.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace hotledger {
namespace {

constexpr size_t kNoPlace = SIZE_MAX;
constexpr size_t kFewChanges = 16;
// An entry with more is sure to be too large, so there is no need to go on drawing.
constexpr size_t kMostChanges = kMaxEntryBytes / 8;

}  // namespace

GrantFunds ClosedGrantOf(const Original& original, Seq seq, const Books& books) {
  if (std::optional<GrantFunds> recent = books.grants().closed().Find(seq))
    return *std::move(recent);
  const auto stored =
      std::partition_point(original.stored_grants.begin(), original.stored_grants.end(),
                           [&](const ClosedGrant& one) { return one.seq < seq; });
  INVARIANT(stored != original.stored_grants.end() && stored->seq == seq);
  return stored->funds;
}

Amount Refundable(const Original& original, size_t leg, const Books& books) {
  const Entry& entry = *original.entry;
  const Amount unrefunded =
      entry.moves[leg].amount -
      (original.last_sequel != nullptr ? original.last_sequel->refunded[leg] : 0);
  const GrantRank* const grant = GrantMadeBy(entry);
  if (grant == nullptr) return unrefunded;
  const GrantFunds* const open =
      FindOpenGrant(books.accounts()[entry.postings.front().account], *grant);
  const Amount lapsed =
      open != nullptr ? open->lapsed : ClosedGrantOf(original, grant->seq, books).lapsed;
  return std::max<Amount>(unrefunded - lapsed, 0);
}

List<Piece> SliceOf(std::span<const Piece> pieces, size_t leg, Amount from, Amount to) {
  List<Piece> slice;
  const auto number = static_cast<int64_t>(leg);
  auto piece = std::partition_point(pieces.begin(), pieces.end(),
                                    [&](const Piece& one) { return one.leg < number; });
  for (Amount start = 0; start < to;) {
    const bool listed = piece != pieces.end() && piece->leg == number;
    const Amount end = listed ? std::min(to, start + piece->amount) : to;
    if (end > from)
      slice.push_back({number, listed ? piece->grant : GrantRank{}, end - std::max(start, from)});
    if (listed) ++piece;
    start = end;
  }
  return slice;
}

size_t GrantDraft::PlaceOf(Seq seq) {
  const List<GrantChange>& changes = entry_.grants;
  if (changes.size() <= kFewChanges) {
    const auto* const found =
        std::find_if(changes.begin(), changes.end(),
                     [&](const GrantChange& one) { return one.rank.seq == seq; });
    return found != changes.end() ? static_cast<size_t>(found - changes.begin()) : kNoPlace;
  }
  if (places_ == nullptr) places_ = std::make_unique<absl::flat_hash_map<Seq, size_t>>();
  for (size_t place = places_->size(); place < changes.size(); ++place)
    (*places_)[changes[place].rank.seq] = place;
  const auto found = places_->find(seq);
  return found != places_->end() ? found->second : kNoPlace;
}

// Gives the place of a grant's working copy, which it makes if there is none.
size_t GrantDraft::Change(Party party, const GrantRank& rank) {
  if (const size_t place = PlaceOf(rank.seq); place != kNoPlace) return place;
  const GrantFunds* const open =
      FindOpenGrant(books_.accounts()[entry_.posting(party).account], rank);
  opens_any_ = opens_any_ || open == nullptr;
  entry_.grants.push_back({party, rank,
                           open != nullptr ? GrantFunds{open->remaining, open->held, open->lapsed}
                                           : ClosedGrantOf(original_, rank.seq, books_)});
  return entry_.grants.size() - 1;
}

void GrantDraft::Grow(size_t place, Amount amount) {
  GrantChange& change = entry_.grants[place];
  change.funds.remaining += amount;
  while (growth_.size() < entry_.postings.size()) growth_.push_back(0);
  growth_[static_cast<size_t>(change.party - 1)] += amount;
}

void GrantDraft::Add(Party party, const GrantRank& rank, GrantFunds funds) {
  const Amount amount = std::exchange(funds.remaining, 0);
  entry_.grants.push_back({party, rank, std::move(funds)});
  opens_any_ = true;
  Grow(entry_.grants.size() - 1, amount);
}

Amount GrantDraft::TakeFree(size_t place, size_t leg, Amount amount, Use use) {
  GrantChange& change = entry_.grants[place];
  amount = std::min(amount, change.funds.free());
  if (amount == 0) return 0;
  use == Use::kPin ? void(change.funds.held += amount) : Grow(place, -amount);
  if (use != Use::kReturn)
    entry_.draws.push_back({static_cast<int64_t>(leg), static_cast<int64_t>(place + 1), amount});
  return amount;
}

[[gnu::noinline]] void GrantDraft::Take(Party party, size_t leg, Amount amount, Use use) {
  // The grants that this entry has opened are not in the books yet. The first to spend comes last.
  List<size_t> opened;
  for (size_t place = 0; opens_any_ && place < entry_.grants.size(); ++place) {
    const GrantChange& change = entry_.grants[place];
    if (change.party == party && !change.funds.label.empty()) opened.push_back(place);
  }
  std::sort(opened.begin(), opened.end(),
            [&](size_t a, size_t b) { return entry_.grants[b].rank < entry_.grants[a].rank; });
  const auto take_opened = [&](const GrantRank* before) {
    for (; !opened.empty() && (before == nullptr || entry_.grants[opened.back()].rank < *before);
         opened.pop_back()) {
      amount -= TakeFree(opened.back(), leg, amount, use);
    }
  };
  if (const AccountGrants* const list = books_.accounts()[entry_.posting(party).account].grants) {
    list->ForEach([&](const GrantRank& rank, const GrantFunds& funds) {
      take_opened(&rank);
      if (amount == 0 || entry_.grants.size() > kMostChanges) return false;
      size_t place = PlaceOf(rank.seq);
      if (rank.HasExpiredBy(entry_.time) || (place == kNoPlace && funds.free() == 0)) return true;
      if (place == kNoPlace) {
        place = entry_.grants.size();
        GrantChange& change = entry_.grants.emplace_back();
        change.party = party;
        change.rank = rank;
        change.funds.remaining = funds.remaining;
        change.funds.held = funds.held;
        change.funds.lapsed = funds.lapsed;
      }
      amount -= TakeFree(place, leg, amount, use);
      return amount > 0;
    });
  }
  take_opened(nullptr);
}

Amount GrantDraft::TakeFrom(Party party, const GrantRank& rank, Amount amount) {
  return TakeFree(Change(party, rank), 0, amount, Use::kReturn);
}

Amount GrantDraft::Expire(Party party, const GrantRank& rank) {
  const size_t place = Change(party, rank);
  const Amount amount = TakeFree(place, 0, kNoLimit, Use::kReturn);
  entry_.grants[place].funds.lapsed += amount;
  return amount;
}

void GrantDraft::SpendPinned(Party party, std::span<const Piece> pieces) {
  for (const auto& [leg, grant, amount] : pieces) {
    int64_t change = 0;
    if (grant.seq != 0) {
      const size_t place = Change(party, grant);
      entry_.grants[place].funds.held -= amount;
      Grow(place, -amount);
      change = static_cast<int64_t>(place + 1);
    }
    entry_.draws.push_back({leg, change, amount});
  }
}

void GrantDraft::LapseIfExpired(size_t place, Amount amount) {
  GrantChange& change = entry_.grants[place];
  if (!change.rank.HasExpiredBy(entry_.time)) return;
  Grow(place, -amount);
  change.funds.lapsed += amount;
  entry_.posting(change.party).lapsed += amount;
  entry_.posting(change.party).balance -= amount;
}

void GrantDraft::Unpin(Party party, std::span<const Piece> pieces) {
  for (const Piece& piece : pieces) {
    if (piece.grant.seq == 0) continue;
    const size_t place = Change(party, piece.grant);
    entry_.grants[place].funds.held -= piece.amount;
    LapseIfExpired(place, piece.amount);
  }
}

void GrantDraft::GiveBack(Party party, std::span<const Piece> pieces) {
  for (const Piece& piece : pieces) {
    if (piece.grant.seq == 0) continue;
    const size_t place = Change(party, piece.grant);
    Grow(place, piece.amount);
    LapseIfExpired(place, piece.amount);
  }
}

Amount GrantDraft::PlainBalanceOf(Party party) const {
  const Posting& posting = entry_.posting(party);
  const AccountGrants* const list = books_.accounts()[posting.account].grants;
  const auto place = static_cast<size_t>(party - 1);
  return posting.balance - (list != nullptr ? list->remaining() : 0) -
         (place < growth_.size() ? growth_[place] : 0);
}

[[gnu::noinline]] void GrantDraft::PayDebts() {
  for (Party party = 1; party <= std::ssize(entry_.postings); ++party) {
    const Amount plain = PlainBalanceOf(party);
    if (plain < 0 && plain < entry_.posting(party).balance) Take(party, 0, -plain, Use::kReturn);
  }
}

[[gnu::noinline]] bool GrantDraft::IsTooLarge() const {
  const size_t pins = entry_.reservation ? entry_.reservation->pins.size() : 0;
  if (entry_.grants.size() + entry_.draws.size() + pins <= kFewChanges) return false;
  return entry_.grants.size() > kMostChanges || Encode(entry_).size() > kMaxEntryBytes;
}

}  // namespace hotledger
