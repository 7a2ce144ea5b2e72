// Helpers for long jobs, such as an export. They wait and retry while the ledger is busy.

#ifndef TOOLS_COMMON_RETRY_H_
#define TOOLS_COMMON_RETRY_H_

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "hotledger/feed.h"
#include "tools/common/location.h"

namespace hotledger {

// Any reply but `ok` is a failure.
absl::StatusOr<Reply> RunWithRetries(Ledger& ledger, const Command& command);

// Calls `add` with each number below `count`, to add one command or none, and `take` with the
// number and its reply. They are pipelined, and may run in any order. Stops at the first failure.
absl::Status RunAllWithRetries(Ledger& ledger, size_t count,
                               absl::FunctionRef<void(size_t, Batch&)> add,
                               absl::FunctionRef<absl::Status(size_t, const Reply&)> take);

// Returns the ledger's ids and its last seq.
absl::StatusOr<FeedPosition> EndOf(Ledger& ledger);

// Fails with kAborted unless `position` is in this ledger's history.
absl::Status CheckPosition(Ledger& ledger, const FeedPosition& position);

// Returns the seq of the last entry up to `last` whose time is at most `time`, or 0.
absl::StatusOr<Seq> SeqAt(Ledger& ledger, Time time, Seq last);

// Visits the entries after `after`, up to `last`, which exists.
absl::Status ReadEntries(Ledger& ledger, const FeedPosition& after, Seq last,
                         absl::FunctionRef<void(const FeedEntry&)> visit);

// Like Report, but kAborted, which means that the ledger's state refused the job, gives kRefused.
Exit ReportRefusal(const absl::Status& failure);

}  // namespace hotledger

#endif  // TOOLS_COMMON_RETRY_H_
