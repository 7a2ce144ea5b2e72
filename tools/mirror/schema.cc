#include "tools/mirror/schema.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "engine/base/check.h"
#include "tools/mirror/rows.h"

namespace hotledger {
namespace {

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

std::string ColumnDefinition(const SqlDialect& dialect, const SqlColumn& column) {
  return fmt::format("{} {}{}", column.name, dialect.types.at(static_cast<size_t>(column.type)),
                     column.nullable ? "" : " NOT NULL");
}

// Returns the statement that adds the table's last columns, or "" if it has them or doesn't exist.
// They are nullable, so the server adds them without rewriting the table.
absl::StatusOr<std::string> PlanColumns(Database& database, const SqlTable& table) {
  std::string additions;
  for (auto column = table.columns.rbegin();; ++column) {
    const absl::Status found = ProbeColumn(database, table, *column);
    if (found.ok() || absl::IsNotFound(found)) break;
    if (!absl::IsInternal(found) || !column->nullable) return found;
    additions =
        fmt::format(", ADD COLUMN {}{}", ColumnDefinition(database.dialect(), *column), additions);
  }
  return additions.empty() ? "" : "ALTER TABLE " + table.name + additions.substr(1);
}

}  // namespace

absl::Status ProbeColumn(Database& database, const SqlTable& table, const SqlColumn& column) {
  return database.Query(fmt::format("SELECT {} FROM {} LIMIT 0", column.name, table.name),
                        [](auto /*cells*/) {});
}

MirrorSchema::MirrorSchema(const std::string& prefix)
    : accounts{prefix + "accounts", kAccountColumns, "account"},
      grants{prefix + "grants", kGrantColumns, "seq"},
      entries{prefix + "entries", kEntryColumns, "seq"},
      legs{prefix + "legs", kLegColumns, "seq,leg"},
      cursor{prefix + "cursor", kCursorColumns, "id"} {}

std::string MirrorSchema::CreateStatement(const SqlDialect& dialect, const SqlTable& table) const {
  std::string columns;
  for (const SqlColumn& column : table.columns) columns += ColumnDefinition(dialect, column) + ", ";
  return fmt::format("CREATE TABLE IF NOT EXISTS {} ({}PRIMARY KEY ({})) {}{}", table.name, columns,
                     table.key, dialect.table_options,
                     &table == &accounts || &table == &grants ? dialect.updated_table_options : "");
}

absl::Status MirrorSchema::Create(Database& database, const SqlTable& table) const {
  return database.Run(CreateStatement(database.dialect(), table)).status();
}

absl::StatusOr<std::vector<std::string>> MirrorSchema::PlanUpgrade(Database& database) const {
  std::vector<std::string> statements;
  ASSIGN_OR_RETURN(const std::string for_entries, PlanColumns(database, entries));
  ASSIGN_OR_RETURN(const std::string for_cursor, PlanColumns(database, cursor));
  if (!for_entries.empty()) {
    // Only tables that are this old hold no grant, so a table of grants that was dropped later is
    // not made again, empty. For the same reason it comes first.
    const absl::Status found = ProbeColumn(database, grants, grants.columns.back());
    if (!found.ok() && !absl::IsNotFound(found)) return found;
    if (!found.ok()) statements.push_back(CreateStatement(database.dialect(), grants));
    statements.push_back(for_entries);
  }
  if (!for_cursor.empty()) statements.push_back(for_cursor);
  return statements;
}

absl::Status MirrorSchema::Upgrade(Database& database) const {
  ASSIGN_OR_RETURN(const std::vector<std::string> statements, PlanUpgrade(database));
  for (const std::string& statement : statements) {
    const absl::Status status = database.Run(statement).status();
    if (status.ok()) continue;
    // Another mirror may have run it meanwhile.
    const std::vector<std::string> left = PlanUpgrade(database).value_or(statements);
    if (std::find(left.begin(), left.end(), statement) == left.end()) continue;
    return {status.code(), fmt::format("{}; the tables' owner can run: {}",
                                       std::string(status.message()), fmt::join(left, "; "))};
  }
  return absl::OkStatus();
}

}  // namespace hotledger
