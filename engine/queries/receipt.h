// The reply that an entry stands for. First replies and replays both come from here.

#ifndef ENGINE_QUERIES_RECEIPT_H_
#define ENGINE_QUERIES_RECEIPT_H_

#include <span>
#include <string>

#include "engine/books/account_table.h"
#include "engine/journal/entry.h"

namespace hotledger {

void AppendReceipt(std::string& out, const Entry& entry, const AccountTable& accounts,
                   bool replayed = false);

// The same first reply, to be put inside another.
Reply ReceiptOf(const Entry& entry, const AccountTable& accounts);

// Appends a record of the change feed for each entry, with account names in place of ids.
void AppendFeedEntries(std::string& out, std::span<const Entry> entries,
                       const AccountTable& accounts);

}  // namespace hotledger

#endif  // ENGINE_QUERIES_RECEIPT_H_
