// The mirror's tables, in any Database: accounts, entries, legs, and the cursor that says how far
// they reach.

#ifndef TOOLS_MIRROR_TABLES_H_
#define TOOLS_MIRROR_TABLES_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "hotledger/feed.h"
#include "tools/csv/balance_table.h"
#include "tools/mirror/database.h"
#include "tools/mirror/mirror.h"

namespace hotledger {

// The rows that come of consecutive entries.
class MirrorRows {
 public:
  void Add(const FeedEntry& entry);
  bool empty() const { return entries_.size() == 0; }
  size_t bytes() const { return entries_.bytes() + legs_.bytes(); }

 private:
  friend class MirrorTables;

  struct Latest {
    std::string asset{};  // Empty unless it was opened by one of these entries.
    FeedAccount state{};  // Without its name.
    Seq seq = 0;
  };

  SqlCells entries_;
  SqlCells legs_;
  absl::flat_hash_map<std::string, Latest> accounts_;
  std::string scratch_;
};

// Tables that can't be continued are absl::StatusCode::kAborted. After any failure, connect again.
class MirrorTables {
 public:
  static absl::StatusOr<MirrorTables> Connect(const MirrorPlace& place);

  // Returns the cursor. If there is none, first makes the tables, for the ledger of `end`.
  absl::StatusOr<FeedPosition> Prepare(const FeedPosition& end);

  // Moves the cursor and adds the rows, in one transaction. False, with nothing changed, if the
  // cursor is not at `from`, as another mirror has moved it.
  absl::StatusOr<bool> Write(const MirrorRows& rows, Seq from, const FeedPosition& to,
                             Seq ledger_seq);

  // Returns the cursor, at which ReadAccounts then finds the accounts.
  absl::StatusOr<FeedPosition> BeginReading();
  absl::Status ReadAccounts(BalanceTable& balances);

 private:
  MirrorTables(std::unique_ptr<Database> database, const std::string& prefix);

  absl::StatusOr<std::optional<FeedPosition>> ReadCursor();
  absl::Status Create(const FeedPosition& end);
  absl::Status WriteAccounts(const MirrorRows& rows);

  std::unique_ptr<Database> database_;
  SqlTable accounts_;
  SqlTable entries_;
  SqlTable legs_;
  SqlTable cursor_;
};

// Says what to do, if `status` is a refusal of the tables.
absl::Status AboutMirror(const absl::Status& status);

}  // namespace hotledger

#endif  // TOOLS_MIRROR_TABLES_H_
