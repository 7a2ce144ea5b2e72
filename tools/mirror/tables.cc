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

}  // namespace

absl::Status MirrorRows::Add(const FeedEntry& entry) {
  if (LacksAName(entry)) {
    return absl::DataLossError(
        fmt::format("the ledger sent seq {} without the name of an account, so it was not used; "
                    "run this again, and upgrade the daemon if it is older than this program",
                    entry.seq));
  }
  const Op op = OpOf(entry);
  const CommandLabels labels =
      std::visit([](const auto& command) { return LabelsOfFields(command); }, entry.command);
  scratch_ = TimeText(entry.time);
  scratch_[scratch_.find('T')] = ' ';
  scratch_.pop_back();
  entries_.Add(entry.seq).Add(scratch_).Add(OpName(op)).Add(StatusName(entry.status));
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

  const std::string_view effect = LegEffectName(LegEffectOf(op));
  int64_t place = 0;
  for (const Leg& leg : entry.legs) {
    legs_.Add(entry.seq).Add(place++).Add(leg.from).Add(leg.to).Add(leg.amount).Add(effect);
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
      accounts_{prefix + "accounts", kAccountColumns, "account"},
      entries_{prefix + "entries", kEntryColumns, "seq"},
      legs_{prefix + "legs", kLegColumns, "seq,leg"},
      cursor_{prefix + "cursor", kCursorColumns, "id"} {}

absl::StatusOr<std::optional<FeedPosition>> MirrorTables::ReadCursor() {
  std::optional<FeedPosition> cursor;
  Seq last_entry = 0;
  const absl::Status status = database_->Query(
      fmt::format("SELECT seq, ledger, history, seq_time_us, (SELECT MAX(seq) FROM {}) FROM {}",
                  entries_.name, cursor_.name),
      [&](auto cells) {
        cursor = {NumberIn(cells[0]), IdFrom(cells[1]).value_or(0), IdFrom(cells[2]).value_or(0),
                  Time(Time::duration(NumberIn(cells[3])))};
        last_entry = NumberIn(cells[4]);
      });
  if (!status.ok() && !absl::IsNotFound(status)) return status;
  if (!cursor || cursor->seq == last_entry) return cursor;
  return absl::AbortedError(fmt::format("{} is at seq {}, but {} ends at {}", cursor_.name,
                                        cursor->seq, entries_.name, last_entry));
}

absl::Status MirrorTables::Create(const FeedPosition& end) {
  const SqlDialect dialect = database_->dialect();
  bool any_rows = false;
  for (const SqlTable* table : {&accounts_, &entries_, &legs_, &cursor_}) {
    std::string columns;
    for (const SqlColumn& column : table->columns) {
      columns +=
          fmt::format("{} {}{}, ", column.name, dialect.types.at(static_cast<size_t>(column.type)),
                      column.nullable ? "" : " NOT NULL");
    }
    const std::string create =
        fmt::format("CREATE TABLE IF NOT EXISTS {} ({}PRIMARY KEY ({})) {} {}", table->name,
                    columns, table->key, dialect.table_options,
                    table == &accounts_ ? dialect.updated_table_options : "");
    RETURN_IF_ERROR(database_->Run(create).status());
    RETURN_IF_ERROR(database_->Query(fmt::format("SELECT 1 FROM {} LIMIT 1", table->name),
                                     [&](auto /*cells*/) { any_rows = true; }));
  }
  if (any_rows) return absl::OkStatus();
  return database_
      ->Run(fmt::format(
          "INSERT INTO {} ({}) VALUES (1, '{}', '{}', 0, 0, {}, CURRENT_TIMESTAMP(6))",
          cursor_.name, cursor_.ColumnList(), IdText(*end.ledger), IdText(*end.history), end.seq))
      .status();
}

absl::StatusOr<FeedPosition> MirrorTables::Prepare(const FeedPosition& end) {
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

absl::StatusOr<bool> MirrorTables::Write(const MirrorRows& rows, Seq from, const FeedPosition& to,
                                         Seq ledger_seq) {
  RETURN_IF_ERROR(database_->Run(database_->dialect().begin_write).status());
  // The cursor is updated first. Its row lock makes a second mirror wait, and then find that the
  // cursor has moved.
  ASSIGN_OR_RETURN(
      const int64_t matched,
      database_->Run(fmt::format(
          "UPDATE {} SET seq = {}, seq_time_us = {}, ledger_seq = {}, checked_at = "
          "CURRENT_TIMESTAMP(6) WHERE id = 1 AND seq = {} AND ledger = '{}' AND history = '{}'",
          cursor_.name, to.seq, to.time->time_since_epoch().count(), ledger_seq, from,
          IdText(*to.ledger), IdText(*to.history))));
  if (matched == 1 && !rows.empty()) {
    RETURN_IF_ERROR(database_->Insert(entries_, rows.entries_));
    if (rows.legs_.size() > 0) RETURN_IF_ERROR(database_->Insert(legs_, rows.legs_));
    RETURN_IF_ERROR(WriteAccounts(rows));
  }
  RETURN_IF_ERROR(database_->Run("COMMIT").status());
  return matched == 1;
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
  RETURN_IF_ERROR(database_->Query(
      fmt::format("SELECT COALESCE((SELECT MIN(seq) FROM {} WHERE seq > 0), seq) FROM {}",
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
