#include "engine/books/grant_book.h"

#include <algorithm>
#include <utility>

#include "engine/records.h"

namespace hotledger {
namespace {

// More than one group of commands usually closes, and few enough to hold nothing up.
constexpr size_t kClosingsAtOnce = 4096;

GrantBook::Due DueOf(AccountId account, const GrantRank& rank) {
  return {*rank.deadline, rank.seq, static_cast<int32_t>(account),
          static_cast<int32_t>(rank.priority)};
}

}  // namespace

void GrantBook::Post(AccountId account, const GrantChange& change) {
  const GrantFunds& after = change.funds;
  AccountGrants* const list = accounts_[account].grants;
  auto* const open = const_cast<GrantFunds*>(
      FindOpenGrant(accounts_[account], change.rank));  // NOLINT(*-const-cast)
  if (open != nullptr && after.remaining > 0) {
    if (open->free() == 0 && after.free() > 0) Queue(account, change.rank);
    list->remaining += after.remaining - open->remaining;
    open->remaining = after.remaining;
    open->held = after.held;
    open->lapsed = after.lapsed;
    return;
  }
  // The entry is being replayed over a page from after the grant had closed, and its record is
  // stored.
  if (open == nullptr && after.label.empty()) return;
  if (after.remaining > 0) return Open(account, change.rank, after);

  ClosedGrant closed{change.rank.seq, after};
  if (open != nullptr) closed.funds.label = std::move(open->label);
  Set(account, change.rank, {});
  const MutexLock lock(mutex_);
  const size_t number = first_closing_ + closings_.size();
  const auto [last, added] = last_closings_.try_emplace(closed.seq, number);
  closings_.push_back({std::move(closed),
                       added ? std::nullopt : std::optional(std::exchange(last->second, number))});
}

void GrantBook::Set(AccountId account, const GrantRank& rank, GrantFunds funds) {
  AccountGrants*& list = accounts_[account].grants;
  if (const GrantFunds* const open = FindOpenGrant(accounts_[account], rank)) {
    list->remaining -= open->remaining;
    list->by_rank.erase(rank);
    --open_count_;
    if (list->by_rank.empty()) {
      MoveInQueue(account, std::nullopt);
      const MutexLock lock(mutex_);
      unused_lists_.push_back(std::exchange(list, nullptr));
    } else {
      list->first = &*list->by_rank.begin();
    }
  }
  if (funds.remaining > 0) Open(account, rank, std::move(funds));
}

void GrantBook::Open(AccountId account, const GrantRank& rank, GrantFunds funds) {
  AccountGrants*& list = accounts_[account].grants;
  if (list == nullptr) {
    const MutexLock lock(mutex_);
    accounts_.NoteGrants();
    if (unused_lists_.empty()) unused_lists_.push_back(&lists_.emplace_back());
    list = unused_lists_.back();
    unused_lists_.pop_back();
  }
  if (funds.free() > 0) Queue(account, rank);
  list->remaining += funds.remaining;
  list->by_rank.emplace(rank, std::move(funds));
  list->first = &*list->by_rank.begin();
  ++open_count_;
}

void GrantBook::Queue(AccountId account, const GrantRank& rank) {
  if (!rank.deadline) return;
  const std::pair place(*rank.deadline, rank.seq);
  const auto& queued = accounts_[account].grants->queued;
  if (!queued || place < *queued) MoveInQueue(account, place);
}

void GrantBook::Requeue(AccountId account) {
  if (accounts_[account].grants == nullptr) return;
  const std::optional<Due> first = EarliestOf(account);
  MoveInQueue(account,
              first ? std::optional(std::pair(first->deadline, first->seq)) : std::nullopt);
}

void GrantBook::MoveInQueue(AccountId account, std::optional<std::pair<Time, Seq>> place) {
  const auto before = std::exchange(accounts_[account].grants->queued, place);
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
  std::optional<Due> earliest;
  if (accounts_[account].grants == nullptr) return earliest;
  const auto& grants = accounts_[account].grants->by_rank;
  // Within a priority they are in order of deadline, so only its first free one can be the
  // earliest.
  for (auto at = grants.begin(); at != grants.end();) {
    const GrantRank& rank = at->first;
    if (at->second.free() == 0) {
      ++at;
      continue;
    }
    if (rank.deadline && (!earliest || DueOf(account, rank) < *earliest))
      earliest = DueOf(account, rank);
    at = grants.lower_bound({.priority = rank.priority + 1, .deadline = Time::min()});
  }
  return earliest;
}

std::optional<GrantFunds> GrantBook::FindClosed(Seq seq) const {
  const MutexLock lock(mutex_);
  const auto found = last_closings_.find(seq);
  if (found == last_closings_.end()) return std::nullopt;
  return closings_[found->second - first_closing_].grant.funds;
}

size_t GrantBook::closings() const {
  const MutexLock lock(mutex_);
  return first_closing_ + closings_.size();
}

void GrantBook::UndoClosingsFrom(size_t number) {
  const MutexLock lock(mutex_);
  for (; first_closing_ + closings_.size() > number; closings_.pop_back()) {
    const Closing& closing = closings_.back();
    if (closing.previous) {
      last_closings_[closing.grant.seq] = *closing.previous;
    } else {
      last_closings_.erase(closing.grant.seq);
    }
  }
}

bool GrantBook::CopyClosings(size_t& next, RecordStore::Records& records) const {
  const MutexLock lock(mutex_);
  const size_t end = first_closing_ + closings_.size();
  for (const size_t stop = std::min(end, next + kClosingsAtOnce); next < stop; ++next) {
    const ClosedGrant& grant = closings_[next - first_closing_].grant;
    records.emplace_back(RecordKey(RecordKind::kClosedGrant, grant.seq), Encode(grant.funds));
  }
  return next == end;
}

void GrantBook::ForgetStored() {
  const size_t stop = std::min(stored_before_.load(), first_closing_ + kClosingsAtOnce);
  if (first_closing_ == stop) return;
  const MutexLock lock(mutex_);
  for (; first_closing_ < stop; ++first_closing_, closings_.pop_front()) {
    const auto last = last_closings_.find(closings_.front().grant.seq);
    if (last->second == first_closing_) last_closings_.erase(last);
  }
}

}  // namespace hotledger
