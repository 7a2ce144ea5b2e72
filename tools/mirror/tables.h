// The mirror's tables, in any Database: accounts, grants, entries, legs, and the cursor that says
// how far they reach.

#ifndef TOOLS_MIRROR_TABLES_H_
#define TOOLS_MIRROR_TABLES_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hotledger/feed.h"
#include "tools/csv/balance_table.h"
#include "tools/mirror/database.h"
#include "tools/mirror/mirror.h"
#include "tools/mirror/rows.h"
#include "tools/mirror/schema.h"

namespace hotledger {

// The mirror's five tables, on one connection. A method fails with kAborted if the tables don't fit
// the ledger or each other. After any failure, connect again.
class MirrorTables {
 public:
  static absl::StatusOr<MirrorTables> Connect(const MirrorPlace& place);

  // Returns the cursor. If there is none, first creates the tables for the ledger of `end`. Tables
  // that an earlier version made are upgraded.
  absl::StatusOr<FeedPosition> Prepare(const FeedPosition& end);

  // Moves the cursor and adds the rows, in one transaction. Returns false and changes nothing if
  // the cursor is not at `from`, which means that another mirror has moved it.
  absl::StatusOr<bool> Write(const MirrorRows& rows, Seq from, const FeedPosition& to,
                             Seq ledger_seq);

  // Fills tables that are at seq 0 with the accounts and grants as of `to`, in one transaction.
  // Like Write, it changes nothing if the cursor has moved.
  absl::StatusOr<bool> WriteSnapshot(const MirrorRows& states, const FeedPosition& to);

  // The accounts that may have changed after `seq`.
  absl::StatusOr<std::vector<std::string>> AccountsChangedAfter(Seq seq);
  // The seqs and accounts of the grants that were made by `seq`, and may have changed after it.
  absl::StatusOr<GrantRows> GrantsChangedAfter(Seq seq);

  // Moves the cursor back from `from` to `to`, which is in another history, in one transaction. The
  // later entries and legs go to the two "undone" tables, and `states` replace the accounts and
  // grants that changed after `to`. Like Write, it changes nothing if the cursor has moved.
  absl::StatusOr<bool> Undo(const FeedPosition& from, const FeedPosition& to,
                            const MirrorRows& states);

  // The seq at which accounts were last taken from the ledger instead of from entries, or 0. It is
  // as of the last Prepare or BeginReading.
  Seq snapshot_seq() const { return snapshot_seq_; }

  // BeginReading starts a read-only transaction and returns the cursor. ReadStates reads the
  // accounts and grants as of that cursor, and ends the transaction. `activity` gets an item for
  // each account.
  absl::StatusOr<FeedPosition> BeginReading();
  absl::Status ReadStates(BalanceTable& balances, std::vector<AccountActivity>& activity,
                          SqlCells& grants);

  const SqlTable& entries() const { return schema_.entries; }
  const SqlTable& grants() const { return schema_.grants; }
  const SqlTable& legs() const { return schema_.legs; }

  // Visits the rows that meet `condition`, in key order, with cells as MirrorRows has
  // them.
  absl::Status ReadRows(const SqlTable& table, const std::string& condition,
                        Database::VisitRow visit);

  // The condition for rows that are past the cursor, wherever that is when they are read.
  std::string BeyondCursor() const;

  // The seq of the oldest row of the entries or legs. For an empty table, it is the cursor's, or
  // the next if the cursor is at a snapshot.
  absl::StatusOr<Seq> OldestSeq(const SqlTable& table);

 private:
  MirrorTables(std::unique_ptr<Database> database, const std::string& prefix);

  absl::StatusOr<std::optional<FeedPosition>> ReadCursor();
  absl::Status Create(const FeedPosition& end);
  absl::StatusOr<bool> MoveCursor(const FeedPosition& from, const FeedPosition& to, Seq ledger_seq,
                                  bool snapshot, absl::FunctionRef<absl::Status()> change_rows);
  absl::Status WriteStates(const MirrorRows& rows);

  std::unique_ptr<Database> database_;
  std::string prefix_;
  MirrorSchema schema_;
  Seq snapshot_seq_ = 0;
};

// Adds advice to a kAborted `status`, which says that the tables don't fit. Others pass unchanged.
absl::Status AboutMirror(const absl::Status& status);

}  // namespace hotledger

#endif  // TOOLS_MIRROR_TABLES_H_
