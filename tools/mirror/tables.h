// The mirror's tables, in any Database: accounts, entries, legs, and the cursor that says how far
// they reach.

#ifndef TOOLS_MIRROR_TABLES_H_
#define TOOLS_MIRROR_TABLES_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hotledger/feed.h"
#include "tools/csv/balance_table.h"
#include "tools/mirror/database.h"
#include "tools/mirror/mirror.h"

namespace hotledger {

// The table rows for a run of consecutive entries.
class MirrorRows {
 public:
  // Fails with kDataLoss, and adds nothing, if the entry lacks the name of an account.
  absl::Status Add(const FeedEntry& entry);

  // These two add only to the accounts. `seq` is no earlier than the account's last entry, unless a
  // later call replaces its state.
  void AddAccount(const AccountState& state, Seq seq);
  absl::Status AddAccountsOf(const FeedEntry& entry);

  const SqlCells& entries() const { return entries_; }
  const SqlCells& legs() const { return legs_; }
  bool empty() const { return entries_.size() == 0 && accounts_.empty(); }
  size_t bytes() const { return entries_.bytes() + legs_.bytes(); }

 private:
  friend class MirrorTables;

  struct Latest {
    std::string asset{};  // Empty unless the account is new to the tables.
    FeedAccount state{};  // Without its name.
    Seq seq = 0;
  };

  SqlCells entries_;
  SqlCells legs_;
  absl::flat_hash_map<std::string, Latest> accounts_;
  std::string scratch_;
};

// The mirror's four tables, on one connection. A method fails with kAborted if the tables don't fit
// the ledger or each other. After any failure, connect again.
class MirrorTables {
 public:
  static absl::StatusOr<MirrorTables> Connect(const MirrorPlace& place);

  // Returns the cursor. If there is none, first creates the tables for the ledger of `end`. Tables
  // that an earlier version made get the columns that they lack.
  absl::StatusOr<FeedPosition> Prepare(const FeedPosition& end);

  // Moves the cursor and adds the rows, in one transaction. Returns false and changes nothing if
  // the cursor is not at `from`, which means that another mirror has moved it.
  absl::StatusOr<bool> Write(const MirrorRows& rows, Seq from, const FeedPosition& to,
                             Seq ledger_seq);

  // Fills tables that are at seq 0 with the accounts as of `to`, in one transaction. Like Write, it
  // changes nothing if the cursor has moved.
  absl::StatusOr<bool> WriteSnapshot(const MirrorRows& accounts, const FeedPosition& to);

  // The accounts that may have changed after `seq`.
  absl::StatusOr<std::vector<std::string>> AccountsChangedAfter(Seq seq);

  // Moves the cursor back from `from` to `to`, which is in another history, in one transaction. The
  // later entries and legs go to the two "undone" tables, and `accounts` replace those that changed
  // after `to`. Like Write, it changes nothing if the cursor has moved.
  absl::StatusOr<bool> Undo(const FeedPosition& from, const FeedPosition& to,
                            const MirrorRows& accounts);

  // The seq at which accounts were last taken from the ledger instead of from entries, or 0. It is
  // as of the last Prepare or BeginReading.
  Seq snapshot_seq() const { return snapshot_seq_; }

  // BeginReading starts a read-only transaction and returns the cursor. ReadAccounts reads the
  // accounts as of that cursor, and ends the transaction. `activity` gets an item for each row.
  absl::StatusOr<FeedPosition> BeginReading();
  absl::Status ReadAccounts(BalanceTable& balances, std::vector<AccountActivity>& activity);

  const SqlTable& entries() const { return entries_; }
  const SqlTable& legs() const { return legs_; }

  // Visits the entries or legs that meet `condition`, in key order, with cells as MirrorRows has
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
  absl::Status CreateTable(const SqlTable& table);
  std::string Definition(const SqlColumn& column) const;
  absl::StatusOr<bool> LacksLastColumn(const SqlTable& table);
  absl::Status AddLastColumn(const SqlTable& table);
  absl::StatusOr<bool> MoveCursor(const FeedPosition& from, const FeedPosition& to, Seq ledger_seq,
                                  bool snapshot, absl::FunctionRef<absl::Status()> change_rows);
  absl::Status WriteAccounts(const MirrorRows& rows);

  std::unique_ptr<Database> database_;
  std::string prefix_;
  SqlTable accounts_;
  SqlTable entries_;
  SqlTable legs_;
  SqlTable cursor_;
  Seq snapshot_seq_ = 0;
};

// Adds advice to a kAborted `status`, which says that the tables don't fit. Others pass unchanged.
absl::Status AboutMirror(const absl::Status& status);

}  // namespace hotledger

#endif  // TOOLS_MIRROR_TABLES_H_
