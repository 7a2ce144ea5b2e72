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
  if (first_.funds.free() > 0) consider(first_.rank);
  // Within a priority they are in order of deadline, so only its first free one is a candidate.
  for (std::optional from = first_.rank; from;) {
    others_.ForEachFrom(*std::exchange(from, std::nullopt),
                        [&](const GrantRank& rank, const GrantFunds& funds) {
                          if (funds.free() == 0) return true;
                          consider(rank);
                          from = {.priority = rank.priority + 1, .deadline = Time::min()};
                          return false;
                        });
  }
  return first;
}

void AccountGrants::Add(RankedGrant grant) {
  remaining_ += grant.funds.remaining;
  if (empty() || grant.rank < first_.rank) std::swap(first_, grant);
  if (grant.funds.remaining > 0) others_.Add(std::move(grant));
}

std::optional<GrantFunds> AccountGrants::Remove(const GrantRank& rank) {
  const GrantFunds* const open = Find(rank);
  if (open == nullptr) return std::nullopt;
  remaining_ -= open->remaining;
  if (open != &first_.funds) return others_.Take(rank).funds;
  return std::exchange(first_, others_.empty() ? RankedGrant() : others_.TakeFirst()).funds;
}

}  // namespace hotledger
