// Implements Database for PostgreSQL, with libpq.

#include <fmt/core.h>
#include <libpq-fe.h>

#include <algorithm>
#include <cstdlib>

#include "engine/base/check.h"
#include "tools/mirror/database.h"

namespace hotledger {
namespace {

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

constexpr std::array<std::string_view, 4> kTypes = {"BIGINT", "TEXT COLLATE \"C\"", "TEXT",
                                                    "TIMESTAMPTZ"};

// Escapes a cell for COPY or for an array literal. Both take the character after a backslash
// literally. `special` is the character that would end the cell.
void AppendCell(std::string& out, const SqlColumn& column, std::string_view cell, char special) {
  const auto escaped = [&](char c) { return c == '\\' || c == special || c == '\n' || c == '\r'; };
  while (!cell.empty()) {
    const auto* const next = std::find_if(cell.begin(), cell.end(), escaped);
    out.append(cell.begin(), next);
    if (next == cell.end()) break;
    out += '\\';
    out += *next;
    cell = {next + 1, cell.end()};
  }
  if (column.type == SqlType::kTime) out += 'Z';
}

class Postgres final : public Database {
 public:
  static absl::StatusOr<std::unique_ptr<Database>> Connect(const std::string& url) {
    // The URL is parsed first, because libpq's own error would repeat it with its password.
    PQconninfoOption* const parsed = PQconninfoParse(url.c_str(), nullptr);
    if (parsed == nullptr) {
      return absl::InvalidArgumentError(
          "the URL must be like postgresql://USER@HOST:PORT/DATABASE?sslmode=verify-full");
    }
    PQconninfoFree(parsed);
    // Parameters in the URL, which is given as dbname, override the defaults listed before it.
    const std::array<const char*, 7> names = {"connect_timeout",
                                              "keepalives_idle",
                                              "tcp_user_timeout",
                                              "fallback_application_name",
                                              "dbname",
                                              "client_encoding",
                                              nullptr};
    const std::array<const char*, 7> values = {"10",        "30",   "60000", "hotledger",
                                               url.c_str(), "UTF8", nullptr};
    auto database = std::make_unique<Postgres>(PQconnectdbParams(names.data(), values.data(), 1));
    RETURN_IF_ERROR(database->SetUp());
    return database;
  }

  explicit Postgres(PGconn* connection) : connection_(connection, PQfinish) {}

  SqlDialect dialect() const override {
    // The limit is set in each transaction, never for the session, because a pooler such as
    // PgBouncer lends the session to other clients between transactions.
    const std::string stall_limit =
        fmt::format("; SET LOCAL idle_in_transaction_session_timeout = '{}s'", kStallSeconds);
    return {.types = kTypes,
            .table_options = "",
            // With free space in its page, a changed row needs no new index entry.
            .updated_table_options = "WITH (fillfactor = 80)",
            .begin_write = "START TRANSACTION" + stall_limit,
            .begin_snapshot =
                "START TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY" + stall_limit,
            .time_text = "to_char({} AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US')"};
  }

  absl::StatusOr<int64_t> Run(const std::string& sql) override {
    const Result result(PQexec(connection(), sql.c_str()), PQclear);
    RETURN_IF_ERROR(Check(result));
    return std::strtoll(PQcmdTuples(result.get()), nullptr, 10);
  }

  absl::Status Query(const std::string& sql, VisitRow visit) override {
    if (PQsendQuery(connection(), sql.c_str()) == 0) return Lost();
    PQsetSingleRowMode(connection());
    return Drain(visit);
  }

  absl::Status Insert(const SqlTable& table, const SqlCells& cells) override {
    constexpr size_t kPieceBytes = size_t{64} << 10;
    RETURN_IF_ERROR(
        Run(fmt::format("COPY {} ({}) FROM STDIN", table.name, table.ColumnList())).status());
    std::string piece;
    for (size_t next = 0; next < cells.size();) {
      for (const SqlColumn& column : table.columns) {
        const std::string_view cell = cells[next++];
        column.nullable&& cell.empty() ? void(piece += "\\N")
                                       : AppendCell(piece, column, cell, '\t');
        piece += '\t';
      }
      piece.back() = '\n';
      if (piece.size() < kPieceBytes && next < cells.size()) continue;
      if (PQputCopyData(connection(), piece.data(), static_cast<int>(piece.size())) != 1) break;
      piece.clear();
    }
    if (!piece.empty() || PQputCopyEnd(connection(), nullptr) != 1) return Lost();
    return Drain([](auto /*cells*/) {});
  }

  // Each column goes as one array, which spares the server parsing and planning each row.
  absl::Status Upsert(const SqlTable& table, const SqlCells& cells,
                      std::span<const SqlColumn> updated) override {
    std::vector<std::string> arrays(table.columns.size(), "{");
    std::vector<const char*> parameters;
    std::string sources;
    for (size_t place = 0; place < arrays.size(); ++place) {
      const SqlColumn& column = table.columns[place];
      for (size_t i = place; i < cells.size(); i += arrays.size()) {
        if (i != place) arrays[place] += ',';
        if (column.nullable && cells[i].empty()) {
          arrays[place] += "NULL";
          continue;
        }
        arrays[place] += '"';
        AppendCell(arrays[place], column, cells[i], '"');
        arrays[place] += '"';
      }
      parameters.push_back(arrays[place].append("}").c_str());
      const std::string_view type = kTypes.at(static_cast<size_t>(column.type));
      sources += fmt::format("{}${}::{}[]", place == 0 ? "" : ",", place + 1,
                             type.substr(0, type.find(' ')));
    }
    std::string sql =
        fmt::format("INSERT INTO {} ({}) SELECT * FROM unnest({}) ON CONFLICT ({}) DO UPDATE SET ",
                    table.name, table.ColumnList(), sources, table.key);
    for (const SqlColumn& column : updated) sql += fmt::format("{0}=excluded.{0},", column.name);
    sql.pop_back();
    return Check({PQexecParams(connection(), sql.c_str(), static_cast<int>(parameters.size()),
                               nullptr, parameters.data(), nullptr, nullptr, 0),
                  PQclear});
  }

 private:
  PGconn* connection() const { return connection_.get(); }

  absl::Status SetUp() {
    if (PQstatus(connection()) != CONNECTION_OK) return Lost();
    PQsetNoticeProcessor(
        connection(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
    const char* const named = PQparameterStatus(connection(), "server_encoding");
    const std::string_view encoding = named != nullptr ? named : "UTF8";
    if (encoding != "UTF8" && encoding != "SQL_ASCII") {
      return absl::InvalidArgumentError(fmt::format(
          "the database is in {}, which can't hold every name; create one with ENCODING 'UTF8'",
          encoding));
    }
    return absl::OkStatus();
  }

  absl::Status Drain(VisitRow visit) {
    absl::Status status;
    std::vector<std::string_view> cells;
    while (const Result result{PQgetResult(connection()), PQclear}) {
      if (PQresultStatus(result.get()) == PGRES_COPY_IN) return Lost();
      status.Update(Check(result));
      if (PQntuples(result.get()) == 0) continue;
      cells.clear();
      for (int i = 0; i < PQnfields(result.get()); ++i) {
        cells.emplace_back(PQgetvalue(result.get(), 0, i), PQgetlength(result.get(), 0, i));
      }
      visit(cells);
    }
    return status;
  }

  absl::Status Check(const Result& result) const {
    const ExecStatusType outcome = PQresultStatus(result.get());
    if (outcome != PGRES_FATAL_ERROR && outcome != PGRES_BAD_RESPONSE) return absl::OkStatus();
    const char* const code = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
    const char* const message = PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY);
    if (code == nullptr || message == nullptr) return Lost();
    const std::string text = fmt::format("PostgreSQL: {}", message);
    const std::string_view state = code;
    if (state == "42P01") return absl::NotFoundError(text);
    if (state == "23505" || state == "42P07" || state == "42710") {
      return absl::AlreadyExistsError(text);
    }
    // These SQLSTATE classes are temporary: connection, transaction state, rollback, resources,
    // locks, operator intervention and system errors.
    for (const std::string_view passing : {"08", "25", "40", "53", "55", "57", "58"}) {
      if (state.starts_with(passing)) return absl::UnavailableError(text);
    }
    return absl::InternalError(text);
  }

  absl::Status Lost() const {
    const std::string_view message = PQerrorMessage(connection());
    return absl::UnavailableError(
        fmt::format("PostgreSQL: {}", message.substr(0, message.find('\n'))));
  }

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
};

}  // namespace
}  // namespace hotledger

void HotledgerConnect(const std::string& url,
                      absl::StatusOr<std::unique_ptr<hotledger::Database>>& database) {
  database = hotledger::Postgres::Connect(url);
}
