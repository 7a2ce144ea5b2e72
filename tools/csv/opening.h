// The atomic group that opens an account with its balance and its settings. An import sends it, and
// a reconciliation writes it for a missing account.

#ifndef TOOLS_CSV_OPENING_H_
#define TOOLS_CSV_OPENING_H_

#include <optional>
#include <string>
#include <string_view>

#include "tools/csv/balance_table.h"

namespace hotledger {

// Returns the idempotency key STEM:ACCOUNT, with a hash in place of a name that is too long.
std::string KeyOfAccount(std::string_view stem, std::string_view account);

// Sets the row's freeze and limits, but not its overdraft. It has no key.
Configure RestrictionsOf(const Row& row);

// With a `version`, the group is refused unless the account is new or has that version.
Atomic OpeningOf(const Row& row, std::string_view asset, const Text& key,
                 std::optional<int64_t> version);

}  // namespace hotledger

#endif  // TOOLS_CSV_OPENING_H_
