#include "tools/mirror/tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "engine/format/command_codec.h"
#include "engine/format/feed_schema.h"
#include "engine/json/json_writer.h"
#include "tools/common/feed_follower.h"
#include "tools/mirror/modules.h"

namespace hotledger {
namespace {

constexpr auto kAccountColumns = std::to_array<SqlColumn>({
    {"account", SqlType::kName},
    {"asset", SqlType::kName},
    {"balance", SqlType::kNumber},
    {"held", SqlType::kNumber},
    {"overdraft", SqlType::kNumber},
    {"version", SqlType::kNumber},
    {"last_seq", SqlType::kNumber},
});
constexpr size_t kFixedAccountColumns = 2;

constexpr auto kEntryColumns = std::to_array<SqlColumn>({
    {"seq", SqlType::kNumber},
    {"time", SqlType::kTime},
    {"op", SqlType::kName},
    {"status", SqlType::kName},
    {"entry_key", SqlType::kName, true},
    {"memo", SqlType::kText, true},
    {"original_seq", SqlType::kNumber, true},
    {"command", SqlType::kText},
    {"happened_at", SqlType::kTime, true},
});

constexpr auto kLegColumns = std::to_array<SqlColumn>({
    {"seq", SqlType::kNumber},
    {"leg", SqlType::kNumber},
    {"from_account", SqlType::kName},
    {"to_account", SqlType::kName},
    {"amount", SqlType::kNumber},
    {"effect", SqlType::kName},
});

constexpr auto kCursorColumns = std::to_array<SqlColumn>({
    {"id", SqlType::kNumber},  // Always 1.
    {"ledger", SqlType::kName},
    {"history", SqlType::kName},
    {"seq", SqlType::kNumber},
    {"seq_time_us", SqlType::kNumber},
    {"ledger_seq", SqlType::kNumber},
    {"checked_at", SqlType::kTime},
    {"snapshot_seq", SqlType::kNumber, true},
});

// A row without its account's name would make the mirror's balances silently wrong.
bool LacksAName(const FeedEntry& entry) {
  const auto* const open = std::get_if<Open>(&entry.command);
  return (open != nullptr && open->account.empty()) ||
         std::any_of(entry.legs.begin(), entry.legs.end(),
                     [](const Leg& leg) { return leg.from.empty() || leg.to.empty(); }) ||
         std::any_of(entry.accounts.begin(), entry.accounts.end(),
                     [](const FeedAccount& one) { return one.account.empty(); });
}

// Returns the empty cell for a time that some database can't hold. A caller chooses `happened_at`,
// and must not be able to stop the mirror with it.
std::string_view TimeCell(Time time, std::string& cell) {
  using std::chrono::year;
  if (time < std::chrono::sys_days(year(1000) / 1 / 1) ||
      time >= std::chrono::sys_days(year(10'000) / 1 / 1)) {
    return "";
  }
  cell = TimeText(time);
  cell[cell.find('T')] = ' ';
  cell.pop_back();
  return cell;
}

}  // namespace

absl::Status MirrorRows::Add(const FeedEntry& entry) {
  RETURN_IF_ERROR(AddAccountsOf(entry));
  const Op op = OpOf(entry);
  const CommandLabels labels =
      std::visit([](const auto& command) { return LabelsOfFields(command); }, entry.command);
  entries_.Add(entry.seq)
      .Add(TimeCell(entry.time, scratch_))
      .Add(OpName(op))
      .Add(StatusName(entry.status));
  entries_.Add(labels.key);
  if (labels.memo.find('\0') == std::string_view::npos) {
    entries_.Add(labels.memo);
  } else {
    // PostgreSQL's text can't hold a NUL. The JSON in the command column keeps it, escaped.
    entries_.Add(absl::StrReplaceAll(std::string(labels.memo), {{{"\0", 1}, "\uFFFD"}}));
  }
  entry.original != 0 ? entries_.Add(entry.original) : entries_.Add("");
  scratch_.clear();
  AppendJson(scratch_, entry.command);
  entries_.Add(scratch_);
  entries_.Add(labels.happened_at ? TimeCell(*labels.happened_at, scratch_) : "");

  const std::string_view effect = LegEffectName(LegEffectOf(op));
  int64_t place = 0;
  for (const Leg& leg : entry.legs) {
    legs_.Add(entry.seq).Add(place++).Add(leg.from).Add(leg.to).Add(leg.amount).Add(effect);
  }
  return absl::OkStatus();
}

void MirrorRows::AddAccount(const AccountState& state, Seq seq) {
  accounts_[state.account] = {
      state.asset,
      {{}, state.balance, state.available, state.version, state.held.value_or(0)},
      seq};
}

absl::Status MirrorRows::AddAccountsOf(const FeedEntry& entry) {
  if (LacksAName(entry)) {
    return absl::DataLossError(
        fmt::format("the ledger sent seq {} without the name of an account, so it was not used; "
                    "run this again, and upgrade the daemon if it is older than this program",
                    entry.seq));
  }
  if (const auto* open = std::get_if<Open>(&entry.command)) {
    accounts_[std::string(open->account)] = {.asset = std::string(open->asset), .seq = entry.seq};
  }
  for (const FeedAccount& one : entry.accounts) {
    Latest& latest = accounts_[absl::string_view(one.account.data(), one.account.size())];
    latest.state = one;
    latest.state.account = {};
    latest.seq = entry.seq;
  }
  return absl::OkStatus();
}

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
    : database_(std::move(database)),
      prefix_(prefix),
      accounts_{prefix + "accounts", kAccountColumns, "account"},
      entries_{prefix + "entries", kEntryColumns, "seq"},
      legs_{prefix + "legs", kLegColumns, "seq,leg"},
      cursor_{prefix + "cursor", kCursorColumns, "id"} {}

absl::StatusOr<std::optional<FeedPosition>> MirrorTables::ReadCursor() {
  std::optional<FeedPosition> cursor;
  Seq last_entry = 0;
  const absl::Status status = database_->Query(
      fmt::format("SELECT seq, ledger, history, seq_time_us, (SELECT MAX(seq) FROM {}), "
                  "snapshot_seq FROM {}",
                  entries_.name, cursor_.name),
      [&](auto cells) {
        cursor = {NumberIn(cells[0]), IdFrom(cells[1]).value_or(0), IdFrom(cells[2]).value_or(0),
                  Time(Time::duration(NumberIn(cells[3])))};
        last_entry = NumberIn(cells[4]);
        snapshot_seq_ = NumberIn(cells[5]);
      });
  if (!status.ok() && !absl::IsNotFound(status)) return status;
  if (!cursor || cursor->seq == std::max(last_entry, snapshot_seq_)) return cursor;
  return absl::AbortedError(fmt::format("{} is at seq {}, but {} ends at {}", cursor_.name,
                                        cursor->seq, entries_.name, last_entry));
}

std::string MirrorTables::Definition(const SqlColumn& column) const {
  return fmt::format("{} {}{}", column.name,
                     database_->dialect().types.at(static_cast<size_t>(column.type)),
                     column.nullable ? "" : " NOT NULL");
}

absl::Status MirrorTables::CreateTable(const SqlTable& table) {
  const SqlDialect dialect = database_->dialect();
  std::string columns;
  for (const SqlColumn& column : table.columns) columns += Definition(column) + ", ";
  return database_
      ->Run(fmt::format("CREATE TABLE IF NOT EXISTS {} ({}PRIMARY KEY ({})) {} {}", table.name,
                        columns, table.key, dialect.table_options,
                        &table == &accounts_ ? dialect.updated_table_options : ""))
      .status();
}

absl::StatusOr<bool> MirrorTables::LacksLastColumn(const SqlTable& table) {
  const auto select = [&](const SqlColumn& column) {
    return database_->Query(fmt::format("SELECT {} FROM {} LIMIT 0", column.name, table.name),
                            [](auto /*cells*/) {});
  };
  const absl::Status last = select(table.columns.back());
  if (last.ok() || absl::IsNotFound(last)) return false;
  RETURN_IF_ERROR(absl::IsInternal(last) ? select(table.columns.front()) : last);
  return true;
}

// The column is nullable, so the server adds it without rewriting the table.
absl::Status MirrorTables::AddLastColumn(const SqlTable& table) {
  ASSIGN_OR_RETURN(const bool lacks, LacksLastColumn(table));
  if (!lacks) return absl::OkStatus();
  const std::string alter =
      fmt::format("ALTER TABLE {} ADD COLUMN {}", table.name, Definition(table.columns.back()));
  const absl::Status status = database_->Run(alter).status();
  // Another mirror may have added it meanwhile.
  if (status.ok() || !LacksLastColumn(table).value_or(true)) return absl::OkStatus();
  return {status.code(),
          fmt::format("{}; the table's owner can run: {}", std::string(status.message()), alter)};
}

absl::Status MirrorTables::Create(const FeedPosition& end) {
  bool any_rows = false;
  for (const SqlTable* table : {&accounts_, &entries_, &legs_, &cursor_}) {
    RETURN_IF_ERROR(CreateTable(*table));
    RETURN_IF_ERROR(database_->Query(fmt::format("SELECT 1 FROM {} LIMIT 1", table->name),
                                     [&](auto /*cells*/) { any_rows = true; }));
  }
  if (any_rows) return absl::OkStatus();
  return database_
      ->Run(fmt::format(
          "INSERT INTO {} ({}) VALUES (1, '{}', '{}', 0, 0, {}, CURRENT_TIMESTAMP(6), NULL)",
          cursor_.name, cursor_.ColumnList(), IdText(*end.ledger), IdText(*end.history), end.seq))
      .status();
}

absl::StatusOr<FeedPosition> MirrorTables::Prepare(const FeedPosition& end) {
  for (const SqlTable* table : {&entries_, &cursor_}) RETURN_IF_ERROR(AddLastColumn(*table));
  ASSIGN_OR_RETURN(std::optional<FeedPosition> cursor, ReadCursor());
  if (cursor) return *cursor;
  const absl::Status status = Create(end);
  if (absl::IsAlreadyExists(status)) {
    return absl::UnavailableError("another mirror is making the tables");
  }
  RETURN_IF_ERROR(status);
  ASSIGN_OR_RETURN(cursor, ReadCursor());
  if (cursor) return *cursor;
  return absl::AbortedError(fmt::format("they hold rows, but {} has none", cursor_.name));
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
          cursor_.name, to.seq, to.time->time_since_epoch().count(), IdText(*to.history),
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
    RETURN_IF_ERROR(database_->Insert(entries_, rows.entries_));
    if (rows.legs_.size() > 0) RETURN_IF_ERROR(database_->Insert(legs_, rows.legs_));
    return WriteAccounts(rows);
  });
}

absl::StatusOr<bool> MirrorTables::WriteSnapshot(const MirrorRows& accounts,
                                                 const FeedPosition& to) {
  return MoveCursor({0, to.ledger, to.history}, to, to.seq, /*snapshot=*/true,
                    [&] { return WriteAccounts(accounts); });
}

absl::StatusOr<std::vector<std::string>> MirrorTables::AccountsChangedAfter(Seq seq) {
  std::vector<std::string> accounts;
  RETURN_IF_ERROR(database_->Query(
      fmt::format("SELECT account FROM {} WHERE last_seq > {}", accounts_.name, seq),
      [&](auto cells) { accounts.emplace_back(cells[0]); }));
  return accounts;
}

absl::StatusOr<bool> MirrorTables::Undo(const FeedPosition& from, const FeedPosition& to,
                                        const MirrorRows& accounts) {
  std::vector<std::string> statements;
  for (const SqlTable* table : {&entries_, &legs_}) {
    if (to.seq == from.seq) break;
    std::vector<SqlColumn> columns = {{"history", SqlType::kName}};
    columns.insert(columns.end(), table->columns.begin(), table->columns.end());
    const std::string key = "history," + std::string(table->key);
    const SqlTable undone{prefix_ + "undone_" + table->name.substr(prefix_.size()), columns, key};
    // MySQL would commit the transaction at this statement, so it comes before.
    RETURN_IF_ERROR(CreateTable(undone));
    // These rows were undone once already, if the mirror has since gone back to their history.
    statements.push_back(
        fmt::format("DELETE FROM {} WHERE history = '{}' AND seq > {} AND seq <= {}", undone.name,
                    IdText(*from.history), to.seq, from.seq));
    statements.push_back(fmt::format("INSERT INTO {} ({}) SELECT '{}',{} FROM {} WHERE seq > {}",
                                     undone.name, undone.ColumnList(), IdText(*from.history),
                                     table->ColumnList(), table->name, to.seq));
    statements.push_back(fmt::format("DELETE FROM {} WHERE seq > {}", table->name, to.seq));
  }
  statements.push_back(fmt::format("DELETE FROM {} WHERE last_seq > {}", accounts_.name, to.seq));
  return MoveCursor(from, to, to.seq, /*snapshot=*/to.seq != from.seq, [&] {
    for (const std::string& statement : statements)
      RETURN_IF_ERROR(database_->Run(statement).status());
    return WriteAccounts(accounts);
  });
}

absl::Status MirrorTables::WriteAccounts(const MirrorRows& rows) {
  // Sorting by name lets the server walk its primary key's index once.
  std::vector<const decltype(rows.accounts_)::value_type*> sorted;
  sorted.reserve(rows.accounts_.size());
  for (const auto& account : rows.accounts_) sorted.push_back(&account);
  std::sort(sorted.begin(), sorted.end(), [](auto* a, auto* b) { return a->first < b->first; });
  SqlCells opened;
  SqlCells changed;
  for (const auto* account : sorted) {
    const auto& [asset, state, seq] = account->second;
    SqlCells& cells = asset.empty() ? changed : opened;
    cells.Add(account->first).Add(asset).Add(state.balance).Add(state.held);
    cells.Add(state.overdraft()).Add(state.version).Add(seq);
  }
  if (opened.size() > 0) RETURN_IF_ERROR(database_->Insert(accounts_, opened));
  if (changed.size() == 0) return absl::OkStatus();
  return database_->Upsert(accounts_, changed, accounts_.columns.subspan(kFixedAccountColumns));
}

absl::StatusOr<FeedPosition> MirrorTables::BeginReading() {
  ASSIGN_OR_RETURN(const bool outdated, LacksLastColumn(cursor_));
  if (outdated) {
    return absl::FailedPreconditionError(
        "an earlier version made the mirror's tables; run this version's `hotledger mirror` first, "
        "which adds two columns");
  }
  RETURN_IF_ERROR(database_->Run(database_->dialect().begin_snapshot).status());
  const absl::StatusOr<std::optional<FeedPosition>> cursor = ReadCursor();
  RETURN_IF_ERROR(AboutMirror(cursor.status()));
  if (*cursor) return **cursor;
  return absl::NotFoundError(
      fmt::format("the database lacks {} or {}; run `hotledger mirror`, or give its --table-prefix",
                  cursor_.name, entries_.name));
}

absl::Status MirrorTables::ReadAccounts(BalanceTable& balances,
                                        std::vector<AccountActivity>& activity) {
  RETURN_IF_ERROR(database_->Query(
      "SELECT account, balance, overdraft, version, asset, held, last_seq FROM " + accounts_.name,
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
  return fmt::format("seq > (SELECT seq FROM {} WHERE id = 1)", cursor_.name);
}

absl::StatusOr<Seq> MirrorTables::OldestSeq(const SqlTable& table) {
  Seq oldest = 0;
  RETURN_IF_ERROR(
      database_->Query(fmt::format("SELECT COALESCE((SELECT MIN(seq) FROM {} WHERE seq > 0), CASE "
                                   "WHEN seq = snapshot_seq THEN seq + 1 ELSE seq END) FROM {}",
                                   table.name, cursor_.name),
                       [&](auto cells) { oldest = NumberIn(cells[0]); }));
  return oldest;
}

absl::Status AboutMirror(const absl::Status& status) {
  if (!absl::IsAborted(status)) return status;
  return absl::AbortedError(
      fmt::format("the mirror's tables don't fit this ledger: {}. Drop all four, or mirror into "
                  "new ones with --table-prefix",
                  std::string(status.message())));
}

}  // namespace hotledger
