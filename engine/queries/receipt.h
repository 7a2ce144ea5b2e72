// The reply that an entry stands for. First replies and replays both come from here.

#ifndef ENGINE_QUERIES_RECEIPT_H_
#define ENGINE_QUERIES_RECEIPT_H_

#include <memory>
#include <span>
#include <string>

#include "engine/access/prefix_set.h"
#include "engine/books/account_table.h"
#include "engine/journal/entry.h"

namespace hotledger {

// The setting's name, as a reply gives it.
std::string_view LimitName(Limit limit);

void AppendReceipt(std::string& out, const Entry& entry, const AccountTable& accounts,
                   bool replayed = false);

// For an atomic group that succeeded. `steps` are the entries that follow its own.
void AppendGroupReceipt(std::string& out, const Entry& entry, std::span<const Entry* const> steps,
                        const AccountTable& accounts, bool replayed = false);

// The reply that one of those two has appended, to be put inside another.
std::shared_ptr<Reply> ReplyIn(std::string_view record);

// Appends a record of the change feed for each entry, with account names in place of ids. If the
// first is a step of an atomic group, that group ends at `group_end`. With `keys`, a grant whose
// key is not among them appears without one.
void AppendFeedEntries(std::string& out, std::span<const Entry> entries, Seq group_end,
                       const AccountTable& accounts, const PrefixSet* keys = nullptr);

}  // namespace hotledger

#endif  // ENGINE_QUERIES_RECEIPT_H_
