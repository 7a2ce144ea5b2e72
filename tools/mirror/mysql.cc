// Implements Database for MariaDB and MySQL, with libmariadb (MariaDB Connector/C).

#include <fmt/core.h>
#include <mysql.h>
#include <mysqld_error.h>

#include <boost/url/parse.hpp>
#include <cstdlib>
#include <optional>

#include "engine/base/check.h"
#include "tools/mirror/database.h"
#include "tools/mirror/mysql_tls.h"

namespace hotledger {
namespace {

constexpr size_t kStatementBytes = size_t{512} << 10;  // Well within any max_allowed_packet.

struct Login {
  std::string host;
  std::string user;
  std::string password;
  std::string database;
  unsigned port = 0;
  std::string socket{};
  MysqlTls tls{};
};

absl::StatusOr<Login> LoginFrom(const std::string& text) {
  const absl::Status malformed = absl::InvalidArgumentError(
      "the URL must be like mysql://USER@HOST:PORT/DATABASE, and may have the parameters "
      "socket=PATH, ssl-ca=FILE and ssl-mode=DISABLED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY");
  const auto url = boost::urls::parse_uri(text);
  if (!url || url->segments().size() != 1 || url->has_fragment() ||
      (url->has_port() && url->port_number() == 0)) {
    return malformed;
  }
  const char* const password = std::getenv("MYSQL_PWD");  // NOLINT(concurrency-mt-unsafe)
  Login login{.host = url->host_address(),
              .user = url->user(),
              .password = url->has_password() || password == nullptr ? url->password() : password,
              .database = url->segments().front(),
              .port = url->port_number()};
  std::optional<SslMode> mode;
  for (const auto& parameter : url->params()) {
    if (parameter.key == "socket") {
      login.socket = parameter.value;
    } else if (parameter.key == "ssl-ca" && !parameter.value.empty()) {
      login.tls.ca_file = parameter.value;
    } else if (parameter.key == "ssl-mode" && !mode) {
      mode = SslModeFrom(parameter.value);
      if (!mode) return malformed;
    } else {
      return malformed;
    }
  }
  const bool local = login.host.empty() || login.host == "localhost" ||
                     url->host_ipv4_address().is_loopback() ||
                     url->host_ipv6_address().is_loopback();
  login.tls.mode = mode.value_or(local && login.tls.ca_file.empty() ? SslMode::kDisabled
                                                                    : SslMode::kVerifyIdentity);
  if (login.tls.mode < SslMode::kVerifyCa && !login.tls.ca_file.empty()) {
    return absl::InvalidArgumentError(
        "this ssl-mode checks no certificate, so ssl-ca would be ignored; remove ssl-ca, or use "
        "ssl-mode=VERIFY_CA or VERIFY_IDENTITY");
  }
  // Anyone can get a certificate from a public authority, so without the host name that check would
  // prove nothing.
  if (login.tls.mode == SslMode::kVerifyCa && login.tls.ca_file.empty()) {
    return absl::InvalidArgumentError("ssl-mode=VERIFY_CA needs the authority, as ssl-ca=FILE");
  }
  return login;
}

class Mysql final : public Database {
 public:
  absl::Status Connect(const Login& login) {
    const auto set = [&](mysql_option option, auto value) {
      mysql_options(connection(), option, &value);
    };
    set(MYSQL_OPT_CONNECT_TIMEOUT, 10U);
    set(MYSQL_OPT_READ_TIMEOUT, 2U * kStallSeconds);
    set(MYSQL_OPT_WRITE_TIMEOUT, 2U * kStallSeconds);
    set(MYSQL_OPT_LOCAL_INFILE, 0U);  // Otherwise the server could request any local file.
    mysql_options(connection(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
    // Otherwise "localhost" means the default socket, whatever the port.
    if (login.port != 0) set(MYSQL_OPT_PROTOCOL, MYSQL_PROTOCOL_TCP);
    const auto given = [](const std::string& text) {
      return text.empty() ? nullptr : text.c_str();
    };
    const auto connect = [&](const char* password) {
      return mysql_real_connect(connection(), given(login.host), given(login.user), password,
                                login.database.c_str(), login.port, given(login.socket),
                                CLIENT_FOUND_ROWS) != nullptr
                 ? absl::OkStatus()
                 : absl::UnavailableError(std::string(Failure().message()));
    };
    RETURN_IF_ERROR(ConnectWithTls(connection(), login.tls, login.password, connect));
    RETURN_IF_ERROR(
        Run(fmt::format(
                "SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', autocommit = 1, "
                "time_zone = '+00:00', wait_timeout = {}",
                kStallSeconds))
            .status());
    RETURN_IF_ERROR(Run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ").status());
    // The usual utf8mb4_bin ignores trailing spaces, so "a" and "a " would be one account.
    RETURN_IF_ERROR(
        Query("SHOW COLLATION WHERE Collation IN ('utf8mb4_nopad_bin', 'utf8mb4_0900_bin')",
              [&](auto cells) { collation_ = cells[0]; }));
    if (!collation_.empty()) return absl::OkStatus();
    return absl::InvalidArgumentError(
        "the server can't compare names byte for byte; it takes MariaDB 10.2 or MySQL 8.0.17");
  }

  SqlDialect dialect() const override {
    return {.types = {"BIGINT", "VARCHAR(128)", "MEDIUMTEXT", "DATETIME(6)"},
            .table_options = "ENGINE=InnoDB CHARACTER SET utf8mb4 COLLATE " + collation_,
            .updated_table_options = "",
            .begin_write = "START TRANSACTION",
            .begin_snapshot = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
            .time_text = "{}"};
  }

  absl::StatusOr<int64_t> Run(const std::string& sql) override {
    if (mysql_real_query(connection(), sql.data(), sql.size()) != 0) return Failure();
    return static_cast<int64_t>(mysql_affected_rows(connection()));
  }

  absl::Status Query(const std::string& sql, VisitRow visit) override {
    RETURN_IF_ERROR(Run(sql).status());
    const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(
        mysql_use_result(connection()), mysql_free_result);
    if (result == nullptr) return Failure();
    std::vector<std::string_view> cells(mysql_num_fields(result.get()));
    while (MYSQL_ROW row = mysql_fetch_row(result.get())) {
      const auto* const lengths = mysql_fetch_lengths(result.get());
      for (size_t i = 0; i < cells.size(); ++i) cells[i] = {row[i], lengths[i]};
      visit(cells);
    }
    return mysql_errno(connection()) == 0 ? absl::OkStatus() : Failure();
  }

  absl::Status Insert(const SqlTable& table, const SqlCells& cells) override {
    return Upsert(table, cells, {});
  }

  absl::Status Upsert(const SqlTable& table, const SqlCells& cells,
                      std::span<const SqlColumn> updated) override {
    std::string ending;
    for (const SqlColumn& column : updated) {
      ending += fmt::format("{0}{1}=VALUES({1})",
                            ending.empty() ? " ON DUPLICATE KEY UPDATE " : ",", column.name);
    }
    for (size_t next = 0; next < cells.size();) {
      std::string sql = fmt::format("INSERT INTO {} ({}) VALUES ", table.name, table.ColumnList());
      while (next < cells.size() && sql.size() < kStatementBytes) {
        sql += '(';
        for (const SqlColumn& column : table.columns) AppendValue(sql, column, cells[next++]);
        sql.back() = ')';
        sql += ',';
      }
      sql.pop_back();
      RETURN_IF_ERROR(Run(sql += ending).status());
    }
    return absl::OkStatus();
  }

 private:
  MYSQL* connection() const { return connection_.get(); }

  void AppendValue(std::string& sql, const SqlColumn& column, std::string_view cell) const {
    if (column.nullable && cell.empty()) {
      sql += "NULL";
    } else if (column.type == SqlType::kNumber) {
      sql += cell;
    } else {
      const size_t start = sql.append("'").size();
      sql.resize(start + 2 * cell.size() + 1);
      sql.resize(start +
                 mysql_real_escape_string(connection(), &sql[start], cell.data(), cell.size()));
      sql += '\'';
    }
    sql += ',';
  }

  absl::Status Failure() const {
    const unsigned code = mysql_errno(connection());
    const std::string text = fmt::format("MySQL: {}", mysql_error(connection()));
    if (code == ER_NO_SUCH_TABLE) return absl::NotFoundError(text);
    if (code == ER_DUP_ENTRY || code == ER_TABLE_EXISTS_ERROR)
      return absl::AlreadyExistsError(text);
    // Errors of access, syntax, data and constraints are permanent. Most others share the general
    // SQLSTATE HY000, and are taken to be temporary.
    const std::string_view state = mysql_sqlstate(connection());
    const bool stays = state.starts_with("42") || state.starts_with("22") ||
                       state.starts_with("23") || state.starts_with("45") ||
                       code == ER_NO_DEFAULT_FOR_FIELD;
    return stays ? absl::InternalError(text) : absl::UnavailableError(text);
  }

  std::unique_ptr<MYSQL, decltype(&mysql_close)> connection_{mysql_init(nullptr), mysql_close};
  std::string collation_;
};

absl::StatusOr<std::unique_ptr<Database>> ConnectTo(const std::string& url) {
  ASSIGN_OR_RETURN(const Login login, LoginFrom(url));
  auto database = std::make_unique<Mysql>();
  RETURN_IF_ERROR(database->Connect(login));
  return database;
}

}  // namespace
}  // namespace hotledger

void HotledgerConnect(const std::string& url,
                      absl::StatusOr<std::unique_ptr<hotledger::Database>>& database) {
  database = hotledger::ConnectTo(url);
}
