#include "engine/books/account_grants.h"

namespace hotledger {

std::optional<GrantRank> AccountGrants::FirstToExpire() const {
  std::optional<GrantRank> first;
  const auto consider = [&](const GrantRank& rank) {
    if (rank.deadline &&
        (!first || std::pair(rank.deadline, rank.seq) < std::pair(first->deadline, first->seq))) {
      first = rank;
    }
  };
  if (first_.second.free() > 0) consider(first_.first);
  // Within a priority they are in order of deadline, so only its first free one is a candidate.
  for (auto at = others_.begin(); at != others_.end();) {
    if (at->second.free() == 0) {
      ++at;
      continue;
    }
    consider(at->first);
    at = others_.lower_bound({.priority = at->first.priority + 1, .deadline = Time::min()});
  }
  return first;
}

void AccountGrants::Add(const GrantRank& rank, GrantFunds funds) {
  remaining_ += funds.remaining;
  std::pair added(rank, std::move(funds));
  if (empty() || rank < first_.first) first_.swap(added);
  if (added.second.remaining > 0) others_.insert(std::move(added));
}

std::optional<GrantFunds> AccountGrants::Remove(const GrantRank& rank) {
  const bool is_first = first_.first.seq == rank.seq;
  const auto other = is_first ? others_.begin() : others_.find(rank);
  if (!is_first && other == others_.end()) return std::nullopt;
  std::pair<GrantRank, GrantFunds> taken;
  if (other != others_.end()) {
    taken = {other->first, std::move(other->second)};
    others_.erase(other);
  }
  if (is_first) first_.swap(taken);
  remaining_ -= taken.second.remaining;
  return std::move(taken.second);
}

}  // namespace hotledger
