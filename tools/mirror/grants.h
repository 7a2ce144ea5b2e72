// Finds the state of grants where the mirror can't just follow the feed from their credits on.

#ifndef TOOLS_MIRROR_GRANTS_H_
#define TOOLS_MIRROR_GRANTS_H_

#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "hotledger/feed.h"
#include "tools/mirror/rows.h"

namespace hotledger {

// Adds the open grants of `accounts`, each as it is when it is read, with `last_seq`.
absl::Status ListGrants(Ledger& ledger, std::span<const std::string> accounts, Seq last_seq,
                        GrantRows& grants);

// Visits every account, and then does as ListGrants for all of them.
absl::Status ListAccountsAndGrants(Ledger& ledger, Seq last_seq, GrantRows& grants,
                                   absl::FunctionRef<void(const AccountState&)> visit);

// Gives `grants`, of which only the seqs and accounts must be set, their amounts as of `at`. One
// whose last entry by then has been discarded gets its present amounts instead. Those differ only
// if a later entry has changed the grant, and then that entry replaces them.
absl::Status RewindGrants(Ledger& ledger, const FeedPosition& at, GrantRows& grants);

}  // namespace hotledger

#endif  // TOOLS_MIRROR_GRANTS_H_
