#include "tools/mirror/grants.h"

#include <algorithm>
#include <vector>

#include "absl/container/btree_set.h"
#include "engine/base/check.h"
#include "engine/format/reply_codec.h"
#include "tools/common/retry.h"

namespace hotledger {

absl::Status ListGrants(Ledger& ledger, std::span<const std::string> accounts, Seq last_seq,
                        GrantRows& grants) {
  return RunAllWithRetries(
      ledger, accounts.size(),
      [&](size_t i, Batch& batch) {
        batch.Add(Balance{.account = accounts[i], .all_grants = true});
      },
      [&](size_t i, const Reply& reply) {
        if (reply.accounts.empty()) return FailureOf(reply);
        for (const OpenGrant& one : reply.accounts.front().grants) {
          grants.by_seq[one.seq.value_or(0)] = {accounts[i],    one.key,       one.priority,
                                                one.expires_at, one.remaining, one.held,
                                                last_seq};
        }
        return absl::OkStatus();
      });
}

absl::Status ListAccountsAndGrants(Ledger& ledger, Seq last_seq, GrantRows& grants,
                                   absl::FunctionRef<void(const AccountState&)> visit) {
  std::vector<std::string> owners;
  RETURN_IF_ERROR(ListAccounts(ledger, "", std::nullopt, [&](const AccountState& state) {
    visit(state);
    // A debt takes whatever no hold has pinned, so no other account can have a grant.
    if (state.balance > 0 || state.held > 0) owners.push_back(state.account);
  }));
  return ListGrants(ledger, owners, last_seq, grants);
}

absl::Status RewindGrants(Ledger& ledger, const FeedPosition& at, GrantRows& grants) {
  absl::btree_set<Seq> unknown;
  for (auto& [seq, row] : grants.by_seq) {
    unknown.insert(seq);
    row = {.account = row.account, .last_seq = at.seq};
  }
  const auto take = [&](const GrantRows& found) {
    for (const auto& [seq, row] : found.by_seq) {
      if (unknown.erase(seq) != 0) grants.by_seq[seq] = row;
    }
  };

  // The feed is read in stretches, the latest first, until each grant's last entry has been found.
  constexpr Seq kStretchEntries = 100'000;
  ASSIGN_OR_RETURN(const Seq start, StartOfFeed(ledger));
  for (Seq last = at.seq; !unknown.empty() && last > start; last -= kStretchEntries) {
    GrantRows found;
    RETURN_IF_ERROR(ReadEntries(
        ledger,
        {std::max({start, last - kStretchEntries, *unknown.begin() - 1}), at.ledger, at.history},
        last, [&](const FeedEntry& entry) { found.Add(entry); }));
    take(found);
  }

  absl::btree_set<std::string> owners;
  for (const Seq seq : unknown) owners.insert(grants.by_seq[seq].account);
  GrantRows present;
  RETURN_IF_ERROR(ListGrants(ledger, std::vector(owners.begin(), owners.end()), at.seq, present));
  take(present);
  return absl::OkStatus();
}

}  // namespace hotledger
