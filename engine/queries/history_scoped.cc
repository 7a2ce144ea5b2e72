// History's part in the totals of some accounts: those with a prefix, or those that a token may
// see.

#include <map>

#include "engine/queries/history.h"
#include "engine/queries/present.h"

namespace hotledger {

// The books keep an asset's totals only for the whole ledger, so this goes through the accounts.
absl::StatusOr<Reply> History::SumAccounts(const Totals& query, std::string_view only_asset,
                                           const PinnedRead& read, PastReader& past) {
  const auto limit = static_cast<size_t>(query.limit);
  std::map<std::string, AssetTotals> sums;
  std::string after;
  do {
    const Accounts page_query{.prefix = query.prefix,
                              .limit = SchemaOf("limit").max,
                              .after = after,
                              .at_seq = query.at_seq};
    ASSIGN_OR_RETURN(const Reply page, Answer(page_query, read, past));
    for (const AccountState& state : page.accounts) {
      if (state.asset <= query.after || (!only_asset.empty() && state.asset != only_asset))
        continue;
      AssetTotals& sum = sums[state.asset];
      sum.balance += state.balance;
      sum.scale = state.scale;
      if (sums.size() > limit + 1) sums.erase(std::prev(sums.end()));
    }
    after = page.next_account;
  } while (!after.empty());

  Reply reply{.listed = Listed::kAssets};
  for (const auto& [asset, sum] : sums) {
    if (reply.assets.size() == limit) {
      reply.next_account = reply.assets.back().asset;
      break;
    }
    reply.assets.push_back(
        {.asset = asset, .balance = sum.balance, .scale = sum.scale, .scoped = true});
  }
  return reply;
}

absl::StatusOr<Reply> History::Answer(const AssetInfo& query, const PinnedRead& read,
                                      PastReader& past) {
  ASSIGN_OR_RETURN(Reply reply, SumAccounts(Totals{}, query.asset, read, past));
  if (!reply.assets.empty()) return reply;
  const FairLock lock(shared_.mutex);
  reply.assets.push_back({.asset = std::string(query.asset),
                          .scale = ScaleOf(shared_.books, query.asset),
                          .scoped = true});
  return reply;
}

}  // namespace hotledger
