// Helpers for long jobs, such as an export. They wait and retry while the ledger is busy.

#ifndef TOOLS_COMMON_RETRY_H_
#define TOOLS_COMMON_RETRY_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "hotledger/feed.h"
#include "tools/common/location.h"

namespace hotledger {

// For RunAllWithRetries. A folder without a ledger gets a new one, or in a dry run gives null.
absl::StatusOr<std::unique_ptr<Ledger>> OpenForBulkWrites(Location location, bool dry_run);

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

// Like CheckPosition, and returns `position` with all its parts set.
absl::StatusOr<FeedPosition> CompletePosition(Ledger& ledger, const FeedPosition& position);

// Returns the seq of the last entry up to `last` whose time is at most `time`, or 0.
absl::StatusOr<Seq> SeqAt(Ledger& ledger, Time time, Seq last);

// Visits the entries after `after`, up to `last`, which exists, or the end of its atomic group.
absl::Status ReadEntries(Ledger& ledger, const FeedPosition& after, Seq last,
                         absl::FunctionRef<void(const FeedEntry&)> visit);

// Visits, in name order, the accounts whose names start with `prefix`. Without `at_seq`, each page
// of them is as it was when it was read.
absl::Status ListAccounts(Ledger& ledger, std::string_view prefix, std::optional<Seq> at_seq,
                          absl::FunctionRef<void(const AccountState&)> visit);

// Returns the lowest seq that the feed can start after. It is 0 unless history has been discarded.
absl::StatusOr<Seq> StartOfFeed(Ledger& ledger);

// If `failure` is that history is gone, says which entries are left, and adds `advice`.
absl::Status ExplainIfGone(Ledger& ledger, const absl::Status& failure, std::string_view advice);

// Like Report, but it gives kRefused if the ledger's state refused the job: for kAborted, and for
// kOutOfRange, which means that history is gone.
Exit ReportRefusal(const absl::Status& failure);

// Like ReportRefusal, and then says what became of the job.
Exit ReportStop(const absl::Status& failure, std::string_view consequence);

}  // namespace hotledger

#endif  // TOOLS_COMMON_RETRY_H_
