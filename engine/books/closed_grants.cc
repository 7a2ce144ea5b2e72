#include "engine/books/closed_grants.h"

#include <algorithm>
#include <utility>

#include "engine/records.h"

namespace hotledger {
namespace {

// More than one group of commands usually closes, and few enough to hold nothing up.
constexpr size_t kClosingsAtOnce = 4096;

}  // namespace

void ClosedGrants::Add(ClosedGrant grant, bool needs_record) {
  const MutexLock lock(mutex_);
  closings_.push_back({std::move(grant), needs_record});
  count_.store(count() + 1, std::memory_order_relaxed);
}

void ClosedGrants::UndoFrom(size_t number) {
  const MutexLock lock(mutex_);
  for (; count() > number; closings_.pop_back()) {
    if (--count_ >= indexed_) continue;
    const Closing& closing = closings_.back();
    closing.previous ? void(index_[closing.grant.seq] = *closing.previous)
                     : void(index_.erase(closing.grant.seq));
    indexed_ = count();
  }
}

std::optional<GrantFunds> ClosedGrants::Find(Seq seq) const {
  const MutexLock lock(mutex_);
  for (indexed_ = std::max(indexed_, first_.load()); indexed_ < count(); ++indexed_) {
    const Closing& closing = closings_[indexed_ - first_];
    const auto [last, added] = index_.try_emplace(closing.grant.seq, indexed_);
    if (!added) closing.previous = std::exchange(last->second, indexed_);
  }
  const auto found = index_.find(seq);
  if (found == index_.end()) return std::nullopt;
  return closings_[found->second - first_].grant.funds;
}

bool ClosedGrants::Copy(size_t& next, RecordStore::Records& records) const {
  const MutexLock lock(mutex_);
  for (const size_t stop = std::min(count(), next + kClosingsAtOnce); next < stop; ++next) {
    const auto& [grant, needs_record, previous] = closings_[next - first_];
    if (needs_record)
      records.emplace_back(RecordKey(RecordKind::kClosedGrant, grant.seq), Encode(grant.funds));
  }
  return next == count();
}

void ClosedGrants::ForgetStored() {
  const size_t stop = std::min(stored_before_.load(), first_ + kClosingsAtOnce);
  if (first_ == stop) return;
  const MutexLock lock(mutex_);
  for (size_t number = first_.exchange(stop); number < stop; ++number, closings_.pop_front()) {
    if (number >= indexed_) continue;
    const auto last = index_.find(closings_.front().grant.seq);
    if (last->second == number) index_.erase(last);
  }
}

}  // namespace hotledger
