#include "tools/mirror/tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/check.h"
#include "tools/common/feed_follower.h"
#include "tools/mirror/modules.h"

namespace hotledger {

absl::StatusOr<MirrorTables> MirrorTables::Connect(const MirrorPlace& place) {
  constexpr size_t kMaxPrefixBytes = 40;
  const std::string& prefix = place.table_prefix;
  if (prefix.empty() || prefix.size() > kMaxPrefixBytes || prefix.front() < 'a' ||
      prefix.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    return absl::InvalidArgumentError(
        "--table-prefix must be up to 40 small letters, digits and _, and start with a letter");
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, ConnectDatabase(place.url));
  return MirrorTables(std::move(database), prefix);
}

MirrorTables::MirrorTables(std::unique_ptr<Database> database, const std::string& prefix)
    : database_(std::move(database)), prefix_(prefix), schema_(prefix) {}

absl::StatusOr<std::optional<FeedPosition>> MirrorTables::ReadCursor() {
  std::optional<FeedPosition> cursor;
  Seq last_entry = 0;
  const absl::Status status = database_->Query(
      fmt::format("SELECT seq, ledger, history, seq_time_us, (SELECT MAX(seq) FROM {}), "
                  "snapshot_seq FROM {}",
                  schema_.entries.name, schema_.cursor.name),
      [&](auto cells) {
        cursor = {NumberIn(cells[0]), IdFrom(cells[1]).value_or(0), IdFrom(cells[2]).value_or(0),
                  Time(Time::duration(NumberIn(cells[3])))};
        last_entry = NumberIn(cells[4]);
        snapshot_seq_ = NumberIn(cells[5]);
      });
  if (!status.ok() && !absl::IsNotFound(status)) return status;
  if (!cursor || cursor->seq == std::max(last_entry, snapshot_seq_)) return cursor;
  return absl::AbortedError(fmt::format("{} is at seq {}, but {} ends at {}", schema_.cursor.name,
                                        cursor->seq, schema_.entries.name, last_entry));
}

absl::Status MirrorTables::Create(const FeedPosition& end) {
  bool any_rows = false;
  for (const SqlTable* table :
       {&schema_.accounts, &schema_.grants, &schema_.entries, &schema_.legs, &schema_.cursor}) {
    RETURN_IF_ERROR(schema_.Create(*database_, *table));
    RETURN_IF_ERROR(database_->Query(fmt::format("SELECT 1 FROM {} LIMIT 1", table->name),
                                     [&](auto /*cells*/) { any_rows = true; }));
  }
  if (any_rows) return absl::OkStatus();
  return database_
      ->Run(fmt::format(
          "INSERT INTO {} ({}) VALUES (1, '{}', '{}', 0, 0, {}, CURRENT_TIMESTAMP(6), NULL)",
          schema_.cursor.name, schema_.cursor.ColumnList(), IdText(*end.ledger),
          IdText(*end.history), end.seq))
      .status();
}

absl::StatusOr<FeedPosition> MirrorTables::Prepare(const FeedPosition& end) {
  RETURN_IF_ERROR(schema_.Upgrade(*database_));
  ASSIGN_OR_RETURN(std::optional<FeedPosition> cursor, ReadCursor());
  if (cursor) {
    // Grants may be rare, so don't wait for the next one to notice that their table is gone.
    RETURN_IF_ERROR(ProbeColumn(*database_, schema_.grants, schema_.grants.columns.back()));
    return *cursor;
  }
  const absl::Status status = Create(end);
  if (absl::IsAlreadyExists(status)) {
    return absl::UnavailableError("another mirror is making the tables");
  }
  RETURN_IF_ERROR(status);
  ASSIGN_OR_RETURN(cursor, ReadCursor());
  if (cursor) return *cursor;
  return absl::AbortedError(fmt::format("they hold rows, but {} has none", schema_.cursor.name));
}

absl::StatusOr<bool> MirrorTables::MoveCursor(const FeedPosition& from, const FeedPosition& to,
                                              Seq ledger_seq, bool snapshot,
                                              absl::FunctionRef<absl::Status()> change_rows) {
  RETURN_IF_ERROR(database_->Run(database_->dialect().begin_write).status());
  // The cursor is updated first. Its row lock makes a second mirror wait, and then find that the
  // cursor has moved.
  ASSIGN_OR_RETURN(
      const int64_t matched,
      database_->Run(fmt::format(
          "UPDATE {} SET seq = {}, seq_time_us = {}, history = '{}', ledger_seq = {}, {}checked_at "
          "= "
          "CURRENT_TIMESTAMP(6) WHERE id = 1 AND seq = {} AND ledger = '{}' AND history = '{}'",
          schema_.cursor.name, to.seq, to.time->time_since_epoch().count(), IdText(*to.history),
          ledger_seq, snapshot ? fmt::format("snapshot_seq = NULLIF({}, 0), ", to.seq) : "",
          from.seq, IdText(*to.ledger), IdText(*from.history))));
  if (matched == 1) RETURN_IF_ERROR(change_rows());
  RETURN_IF_ERROR(database_->Run("COMMIT").status());
  return matched == 1;
}

absl::StatusOr<bool> MirrorTables::Write(const MirrorRows& rows, Seq from, const FeedPosition& to,
                                         Seq ledger_seq) {
  return MoveCursor({from, to.ledger, to.history}, to, ledger_seq, /*snapshot=*/false, [&] {
    if (rows.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(database_->Insert(schema_.entries, rows.entries()));
    if (rows.legs().size() > 0) RETURN_IF_ERROR(database_->Insert(schema_.legs, rows.legs()));
    return WriteStates(rows);
  });
}

absl::StatusOr<bool> MirrorTables::WriteSnapshot(const MirrorRows& states, const FeedPosition& to) {
  return MoveCursor({0, to.ledger, to.history}, to, to.seq, /*snapshot=*/true,
                    [&] { return WriteStates(states); });
}

absl::StatusOr<std::vector<std::string>> MirrorTables::AccountsChangedAfter(Seq seq) {
  std::vector<std::string> accounts;
  RETURN_IF_ERROR(database_->Query(
      fmt::format("SELECT account FROM {} WHERE last_seq > {}", schema_.accounts.name, seq),
      [&](auto cells) { accounts.emplace_back(cells[0]); }));
  return accounts;
}

absl::StatusOr<GrantRows> MirrorTables::GrantsChangedAfter(Seq seq) {
  GrantRows grants;
  RETURN_IF_ERROR(database_->Query(
      fmt::format("SELECT seq, account FROM {0} WHERE seq <= {1} AND last_seq > {1}",
                  schema_.grants.name, seq),
      [&](auto cells) { grants.by_seq[NumberIn(cells[0])].account = cells[1]; }));
  return grants;
}

absl::StatusOr<bool> MirrorTables::Undo(const FeedPosition& from, const FeedPosition& to,
                                        const MirrorRows& states) {
  std::vector<std::string> statements;
  for (const SqlTable* table : {&schema_.entries, &schema_.legs}) {
    if (to.seq == from.seq) break;
    std::vector<SqlColumn> columns = {{"history", SqlType::kName}};
    columns.insert(columns.end(), table->columns.begin(), table->columns.end());
    const std::string key = "history," + std::string(table->key);
    const SqlTable undone{prefix_ + "undone_" + table->name.substr(prefix_.size()), columns, key};
    // MySQL would commit the transaction at this statement, so it comes before.
    RETURN_IF_ERROR(schema_.Create(*database_, undone));
    // These rows were undone once already, if the mirror has since gone back to their history.
    statements.push_back(
        fmt::format("DELETE FROM {} WHERE history = '{}' AND seq > {} AND seq <= {}", undone.name,
                    IdText(*from.history), to.seq, from.seq));
    statements.push_back(fmt::format("INSERT INTO {} ({}) SELECT '{}',{} FROM {} WHERE seq > {}",
                                     undone.name, undone.ColumnList(), IdText(*from.history),
                                     table->ColumnList(), table->name, to.seq));
    statements.push_back(fmt::format("DELETE FROM {} WHERE seq > {}", table->name, to.seq));
  }
  statements.push_back(
      fmt::format("DELETE FROM {} WHERE last_seq > {}", schema_.accounts.name, to.seq));
  statements.push_back(fmt::format("DELETE FROM {} WHERE seq > {}", schema_.grants.name, to.seq));
  return MoveCursor(from, to, to.seq, /*snapshot=*/to.seq != from.seq, [&] {
    for (const std::string& statement : statements)
      RETURN_IF_ERROR(database_->Run(statement).status());
    return WriteStates(states);
  });
}

absl::Status MirrorTables::WriteStates(const MirrorRows& rows) {
  SqlCells opened;
  SqlCells changed;
  rows.GetAccounts(opened, changed);
  if (opened.size() > 0) RETURN_IF_ERROR(database_->Insert(schema_.accounts, opened));
  if (changed.size() > 0) {
    RETURN_IF_ERROR(database_->Upsert(schema_.accounts, changed,
                                      schema_.accounts.columns.subspan(kFixedAccountColumns)));
  }
  // A snapshot may have millions, which one statement can't take.
  constexpr size_t kMostGrantBytes = size_t{16} << 20;
  const auto& grants = rows.grants().by_seq;
  for (auto next = grants.begin(); next != grants.end();) {
    SqlCells cells;
    for (; next != grants.end() && cells.bytes() < kMostGrantBytes; ++next)
      next->second.AddTo(cells, next->first);
    RETURN_IF_ERROR(database_->Upsert(schema_.grants, cells,
                                      schema_.grants.columns.subspan(kFixedGrantColumns)));
  }
  return absl::OkStatus();
}

absl::StatusOr<FeedPosition> MirrorTables::BeginReading() {
  ASSIGN_OR_RETURN(const std::vector<std::string> upgrade, schema_.PlanUpgrade(*database_));
  if (!upgrade.empty()) {
    return absl::FailedPreconditionError(
        "an earlier version made the mirror's tables; run this version's `hotledger mirror` first, "
        "which upgrades them");
  }
  RETURN_IF_ERROR(database_->Run(database_->dialect().begin_snapshot).status());
  const absl::StatusOr<std::optional<FeedPosition>> cursor = ReadCursor();
  RETURN_IF_ERROR(AboutMirror(cursor.status()));
  if (*cursor) return **cursor;
  return absl::NotFoundError(
      fmt::format("the database lacks {} or {}; run `hotledger mirror`, or give its --table-prefix",
                  schema_.cursor.name, schema_.entries.name));
}

absl::Status MirrorTables::ReadStates(BalanceTable& balances,
                                      std::vector<AccountActivity>& activity, SqlCells& grants) {
  RETURN_IF_ERROR(ReadRows(schema_.grants, "TRUE", [&](auto cells) {
    for (const std::string_view cell : cells) grants.Add(cell);
  }));
  RETURN_IF_ERROR(database_->Query(
      "SELECT account, balance, overdraft, version, asset, held, last_seq FROM " +
          schema_.accounts.name,
      [&](auto cells) {
        balances.Add({cells[0], NumberIn(cells[1]), NumberIn(cells[2]), NumberIn(cells[3])},
                     cells[4]);
        activity.push_back({NumberIn(cells[5]), NumberIn(cells[6])});
      }));
  return database_->Run("COMMIT").status();
}

absl::Status MirrorTables::ReadRows(const SqlTable& table, const std::string& condition,
                                    Database::VisitRow visit) {
  std::string columns;
  for (const SqlColumn& column : table.columns) {
    if (!columns.empty()) columns += ',';
    columns += column.type == SqlType::kTime
                   ? fmt::format(fmt::runtime(database_->dialect().time_text), column.name)
                   : std::string(column.name);
  }
  return database_->Query(fmt::format("SELECT {} FROM {} WHERE {} ORDER BY {}", columns, table.name,
                                      condition, table.key),
                          visit);
}

std::string MirrorTables::BeyondCursor() const {
  return fmt::format("seq > (SELECT seq FROM {} WHERE id = 1)", schema_.cursor.name);
}

absl::StatusOr<Seq> MirrorTables::OldestSeq(const SqlTable& table) {
  Seq oldest = 0;
  RETURN_IF_ERROR(
      database_->Query(fmt::format("SELECT COALESCE((SELECT MIN(seq) FROM {} WHERE seq > 0), CASE "
                                   "WHEN seq = snapshot_seq THEN seq + 1 ELSE seq END) FROM {}",
                                   table.name, schema_.cursor.name),
                       [&](auto cells) { oldest = NumberIn(cells[0]); }));
  return oldest;
}

absl::Status AboutMirror(const absl::Status& status) {
  if (!absl::IsAborted(status)) return status;
  return absl::AbortedError(
      fmt::format("the mirror's tables don't fit this ledger: {}. Drop all five, or mirror into "
                  "new ones with --table-prefix",
                  std::string(status.message())));
}

}  // namespace hotledger
