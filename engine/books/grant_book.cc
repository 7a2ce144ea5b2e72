#include "engine/books/grant_book.h"

#include <utility>

namespace hotledger {

// A grant that was used up needs no record, because FindClosedGrant can tell its label from its
// credit or from the base's snapshot. One that a refund opens again may be in neither.
void GrantBook::Post(Seq seq, AccountId account, const GrantChange& change) {
  const auto& [party, rank, after] = change;
  const bool was_closed = !after.label.empty() && rank.seq != seq;
  if (after.remaining == 0) {
    std::optional<GrantFunds> open = Remove(account, rank);
    // If neither has the label, the entry is being replayed over a page from after the closing.
    if (!open && after.label.empty()) return;
    ClosedGrant closed{rank.seq, after};
    if (open) closed.funds.label = std::move(open->label);
    return closed_.Add(std::move(closed), was_closed || after.lapsed > 0);
  }
  if (was_closed) closed_.Add({rank.seq, {.lapsed = after.lapsed, .label = after.label}}, true);
  if (const GrantFunds* const open = FindOpenGrant(accounts_[account], rank)) {
    if (open->free() == 0 && after.free() > 0) Queue(account, rank);
    accounts_[account].grants->Change(*open, after);
  } else if (!after.label.empty()) {
    Open(account, rank, after);
  }
}

void GrantBook::Set(AccountId account, const GrantRank& rank, GrantFunds funds) {
  Remove(account, rank);
  if (funds.remaining > 0) Open(account, rank, std::move(funds));
}

std::optional<GrantFunds> GrantBook::Remove(AccountId account, const GrantRank& rank) {
  AccountGrants*& list = accounts_[account].grants;
  std::optional<GrantFunds> removed = list != nullptr ? list->Remove(rank) : std::nullopt;
  if (!removed) return removed;
  --open_count_;
  if (list->empty()) {
    MoveInQueue(account, std::nullopt);
    const MutexLock lock(mutex_);
    lists_.GiveBack(std::exchange(list, nullptr));
  }
  return removed;
}

void GrantBook::Open(AccountId account, const GrantRank& rank, GrantFunds funds) {
  AccountGrants*& list = accounts_[account].grants;
  if (list == nullptr) {
    const MutexLock lock(mutex_);
    list = lists_.Take();
  }
  if (funds.free() > 0) Queue(account, rank);
  list->Add({rank, std::move(funds)});
  ++open_count_;
}

void GrantBook::Queue(AccountId account, const GrantRank& rank) {
  if (!rank.deadline) return;
  const std::pair place(*rank.deadline, rank.seq);
  const auto& queued = accounts_[account].grants->queued_;
  if (!queued || place < *queued) MoveInQueue(account, place);
}

void GrantBook::Requeue(AccountId account) {
  if (accounts_[account].grants == nullptr) return;
  const std::optional<Due> first = EarliestOf(account);
  MoveInQueue(account,
              first ? std::optional(std::pair(first->deadline, first->seq)) : std::nullopt);
}

void GrantBook::MoveInQueue(AccountId account, std::optional<std::pair<Time, Seq>> place) {
  const auto before = std::exchange(accounts_[account].grants->queued_, place);
  if (before == place) return;
  const MutexLock lock(mutex_);
  if (before) queue_.erase({*before, account});
  if (place) queue_.insert({*place, account});
}

std::optional<GrantBook::Due> GrantBook::FrontOfQueue() const {
  if (size() == 0) return std::nullopt;
  const MutexLock lock(mutex_);
  if (queue_.empty()) return std::nullopt;
  const auto& [place, account] = *queue_.begin();
  return Due{place.first, place.second, static_cast<int32_t>(account)};
}

std::optional<GrantBook::Due> GrantBook::EarliestOf(AccountId account) const {
  const AccountGrants* const list = accounts_[account].grants;
  const std::optional<GrantRank> rank = list != nullptr ? list->FirstToExpire() : std::nullopt;
  if (!rank) return std::nullopt;
  return Due{*rank->deadline, rank->seq, static_cast<int32_t>(account),
             static_cast<int32_t>(rank->priority)};
}

}  // namespace hotledger
