// Applies a token's scope to what is already in the ledger: which entries it may see or refer to,
// and what is left of those that it may see only in part.

#ifndef ENGINE_ACCESS_VISIBILITY_H_
#define ENGINE_ACCESS_VISIBILITY_H_

#include <span>

#include "engine/access/scope.h"
#include "engine/books/account_table.h"
#include "engine/journal/entry.h"
#include "hotledger/feed.h"

namespace hotledger {

// Whether the token may see every account and key of `entry`. An atomic group that succeeded needs
// SeesGroup or SeesReceipt too, because only its steps show the accounts of a capture or a refund.
bool SeesEntry(const Scope& scope, const Entry& entry, const AccountTable& accounts);

// `group` is the group's own entry, and then those of its steps.
bool SeesGroup(const Scope& scope, std::span<const Entry> group, const AccountTable& accounts);

// Whether the token may see every account in the reply to a write that succeeded.
bool SeesReceipt(const Scope& scope, const Reply& receipt);

// Judges a command with `effect`, which refers to `original`, by the legs that it would have.
Denial JudgeOriginal(const Scope& scope, Effect effect, const Entry& original,
                     const AccountTable& accounts);

// Cuts the grants and holds in the reply to a read down to what the token may see.
void CutDownGrantsAndHolds(const Scope& scope, Reply& reply);

// Cuts down the statement line of `entry`, which the token may not wholly see, or which is a step
// of a group that it may not. Its counterparties and its cause must already name no hidden account.
void CutDownLine(const Scope& scope, const Entry& entry, const AccountTable& accounts,
                 StatementLine& line);

// Cuts down an entry of the feed that succeeded, and that the token may not wholly see. Returns
// false if it changed none of the token's accounts, so that nothing is left.
bool CutDownFeedEntry(const Scope& scope, FeedEntry& entry);

}  // namespace hotledger

#endif  // ENGINE_ACCESS_VISIBILITY_H_
