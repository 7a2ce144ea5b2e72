#ifndef TESTS_SUPPORT_SQL_SERVER_H_
#define TESTS_SUPPORT_SQL_SERVER_H_

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <memory>
#include <string>

#include "tests/support/program.h"
#include "tools/mirror/modules.h"

namespace hotledger {

inline constexpr const char* kSqlPassword = "s3cret-w0rd";

// Where tools/check installs MySQL and MariaDB Connector/C 3.4.
inline const std::string kMysqlHome = HOTLEDGER_SOURCE_DIR "/.cache/mysql";
inline constexpr const char* kNoMysql = "MySQL is missing; tools/check installs it with micromamba";
inline bool HasMysql() { return std::filesystem::exists(kMysqlHome + "/bin/mysqld"); }

// A new SQL server with its stock settings, which can be killed and started again.
class SqlServer {
 public:
  // `kind` is "postgresql", "mariadb" or "mysql".
  explicit SqlServer(std::string kind) : kind_(std::move(kind)) {
    WriteFile(scratch_ / "password", kSqlPassword);
    WriteFile(scratch_ / "init.sql",
              fmt::format("CREATE DATABASE IF NOT EXISTS ledger;\n"
                          "CREATE USER IF NOT EXISTS ledger IDENTIFIED BY '{}';\n"
                          "GRANT ALL ON *.* TO ledger WITH GRANT OPTION;\n",
                          kSqlPassword));
    const Outcome made = RunProgram(Script(
        postgres() ? "initdb -D data -U ledger -A scram-sha-256 --pwfile password -E UTF8 "
                     "--locale C --no-sync"
        : kind_ == "mysql"
            ? "--initialize-insecure --innodb-flush-method=nosync"
            : "mariadb-install-db --no-defaults --datadir=$PWD/data --tmpdir=$PWD --skip-test-db "
              "--skip-name-resolve"));
    EXPECT_EQ(made.status, 0) << made.output << made.errors;
    Start();
  }
  SqlServer(const SqlServer&) = delete;
  SqlServer& operator=(const SqlServer&) = delete;
  // SIGQUIT makes PostgreSQL free its shared memory.
  ~SqlServer() { process_->Stop(postgres() ? SIGQUIT : SIGKILL); }

  void Start(const std::string& flags = "") {
    const std::string command =
        postgres()
            ? fmt::format("postgres -D data -h {} -p {} -k '' {}", host_, kPort, flags)
            : fmt::format(
                  "{} --socket=$PWD/socket --init-file=$PWD/init.sql --skip-name-resolve "
                  "--bind-address={} --port={} {}",
                  kind_ == "mysql" ? "--mysqlx=OFF"
                                   : "mariadbd --no-defaults --datadir=$PWD/data --tmpdir=$PWD",
                  host_, kPort, flags);
    // PostgreSQL won't start until the last process of a killed one is gone.
    process_ = nullptr;
    EXPECT_TRUE(Eventually([&] {
      if (process_ == nullptr || StateOf(process_->pid()) == 'Z') {
        process_ = std::make_unique<ChildProcess>(Script(command), Words{}, scratch_ / "log");
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      return ConnectDatabase(url()).ok();
    })) << ReadFile(scratch_ / "log");
  }

  // Kills the server and all its processes at once.
  void Kill() {
    const pid_t pid = process_->pid();
    process_->Pause();
    std::istringstream children(ReadFile(fmt::format("/proc/{0}/task/{0}/children", pid)));
    for (pid_t child = 0; children >> child;) kill(child, SIGKILL);
    process_->Stop(SIGKILL);
  }

  std::string url(std::string_view password = kSqlPassword) const {
    return fmt::format("{}://ledger:{}@{}:{}/{}", postgres() ? "postgresql" : "mysql", password,
                       host_, kPort, postgres() ? "postgres" : "ledger");
  }

  void Run(const std::string& sql) const {
    ASSERT_OK(ConnectDatabase(url()).value()->Run(sql).status());
  }

  // Returns the rows, each with its cells joined by |, or none if the query fails.
  Words Rows(const std::string& sql) const {
    Words rows;
    const auto database = ConnectDatabase(url());
    const auto add = [&](auto cells) { rows.push_back(fmt::format("{}", fmt::join(cells, "|"))); };
    return database.ok() && (*database)->Query(sql, add).ok() ? rows : Words{};
  }

  bool postgres() const { return kind_ == "postgresql"; }
  const std::string& host() const { return host_; }
  std::string PathOf(std::string_view name) const { return scratch_ / name; }

  static constexpr int kPort = 15432;

 private:
  static char StateOf(pid_t pid) {
    const std::string facts = ReadFile(fmt::format("/proc/{}/stat", pid));
    return facts.at(facts.rfind(')') + 2);
  }

  // For MySQL, `command` is only the flags of mysqld. It runs as the current user, even if that is
  // root, because another user may be unable to reach the source tree.
  Words Script(const std::string& command) const {
    if (kind_ != "mysql") return SqlServerCommand(scratch_, "exec " + command);
    return {
        "bash", "-c",
        R"sh(cd "$0" && exec "$1" --no-defaults --user="$(id -un)" --datadir=$PWD/data --tmpdir=$PWD )sh"
        "--innodb-redo-log-capacity=8M " +
            command,
        scratch_ / "", kMysqlHome + "/bin/mysqld"};
  }

  std::string kind_;
  std::string host_ = OwnLoopbackAddress();
  ScratchFolder scratch_;
  std::unique_ptr<ChildProcess> process_;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_SQL_SERVER_H_
