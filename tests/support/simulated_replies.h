// Compares what a simulated caller was told with what the reference ledger says.

#ifndef TESTS_SUPPORT_SIMULATED_REPLIES_H_
#define TESTS_SUPPORT_SIMULATED_REPLIES_H_

#include "absl/status/status.h"
#include "tests/support/reference_ledger.h"

namespace hotledger {

absl::Status WrongReply(const Command& command, const Reply& reply, const Reply& expected);

// Checks a page of the feed, which may only hold entries that `model` has too.
absl::Status CheckFeedPage(const ReferenceLedger& model, const Entries& query,
                           const EntryPage& page);

// Whether `reply` differs from `expected` only because the entries up to `base` were discarded.
bool LacksDiscardedEntries(const ReferenceLedger& model, Seq base, const Command& read,
                           const Reply& reply, Reply expected);

}  // namespace hotledger

#endif  // TESTS_SUPPORT_SIMULATED_REPLIES_H_
