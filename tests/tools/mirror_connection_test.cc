// How the mirror connects: TLS to MySQL and MariaDB, and PostgreSQL through PgBouncer.

#include <arpa/inet.h>
#include <fmt/core.h>

#include <functional>

#include "absl/strings/str_replace.h"
#include "tests/support/sql_server.h"

namespace hotledger {
namespace {

// Two builds of Connector/C 3.4. Only the first checks certificates by default, as upstream does.
const Words kConnectorFolders = {HOTLEDGER_SOURCE_DIR "/.cache/connector-3.4.0/lib/mariadb",
                                 kMysqlHome + "/lib/mariadb"};

class MirrorConnectionTest : public testing::Test {
 protected:
  void SetUp() override { Fund(*OpenLedger(data).value(), "a", 5); }

  // Mirrors into `url` with each client library at hand: the system's, and Connector/C 3.4. It must
  // fail with `complaint`, or succeed if that is empty.
  void ExpectMirror(const std::string& url, std::string_view complaint = "") const {
    std::vector<Words> environments = {{"env"}};
    for (const std::string& folder : HasMysql() ? kConnectorFolders : Words{}) {
      environments.push_back({"env", "LD_LIBRARY_PATH=" + folder});
    }
    for (const Words& environment : environments) {
      SCOPED_TRACE(environment.back() + ' ' + url);
      before_each_login();
      const Outcome outcome =
          RunProgram(environment + Words{kProgram, "mirror", "--data", data, url});
      EXPECT_EQ(outcome.status == 0, complaint.empty()) << outcome.errors;
      EXPECT_HAS(outcome.errors, complaint);
    }
  }

  // Returns the URL of a new user, whom the server admits only over TLS.
  static std::string AddTlsUser(const SqlServer& sql) {
    sql.Run(fmt::format("CREATE USER secure IDENTIFIED BY '{}' REQUIRE SSL", kSqlPassword));
    sql.Run("GRANT ALL ON ledger.* TO secure");
    return absl::StrReplaceAll(sql.url(), {{"//ledger:", "//secure:"}});
  }

  // Puts the certificate where the server can read it, as cert.pem and key.pem.
  static void Install(const Certificate& certificate, const SqlServer& sql) {
    WriteFile(sql.PathOf("cert.pem"), ReadFile(certificate.file));
    WriteFile(sql.PathOf("key.pem"), ReadFile(certificate.key));
  }

  std::function<void()> before_each_login = [] {};
  ScratchFolder scratch;
  std::string data = scratch / "ledger";
};

TEST_F(MirrorConnectionTest, EachSslModeMeansWhatItDoesInMysqlOnAStockServer) {
  if (!HasMysql()) GTEST_SKIP() << kNoMysql;
  for (const std::string& folder : kConnectorFolders) {
    const Words ldd = {"env", "LD_LIBRARY_PATH=" + folder, "ldd",
                       HOTLEDGER_BIN_DIR "/hotledger-mysql.so"};
    EXPECT_HAS(RunProgram(ldd).output, folder + "/libmariadb.so");
  }
  const SqlServer sql("mysql");
  const std::string url = AddTlsUser(sql);
  const std::string own_ca = "ssl-ca=" + sql.PathOf("data/ca.pem");
  const Certificate other("IP:" + sql.host());
  // This empties the server's cache of passwords, which would otherwise shorten later logins.
  before_each_login = [&] { sql.Run("FLUSH PRIVILEGES"); };
  const auto logins = [&] {
    return sql.Rows("SELECT COUNT(*) FROM performance_schema.users WHERE user = 'secure'");
  };

  ExpectMirror(url + "?ssl-mode=VERIFY_CA&ssl-ca=" + other.file, "certificate");
  ExpectMirror(url + "?ssl-mode=VERIFY_CA&ssl-ca=" + scratch / "missing.pem", "No such file");
  ExpectMirror(url + "?ssl-mode=VERIFY_IDENTITY", "certificate is not trusted");
  ExpectMirror(url + "?ssl-mode=VERIFY_IDENTITY&" + own_ca, "use ssl-mode=VERIFY_CA");
  ExpectMirror(url + '?' + own_ca, "does not name " + sql.host());
  EXPECT_EQ(logins(), Words{"0"});  // A server that fails a check is never logged in to.
  ExpectMirror(url + "?ssl-mode=REQUIRED");
  ExpectMirror(url + "?ssl-mode=verify_ca&" + own_ca);
  EXPECT_EQ(logins(), Words{"1"});
  ExpectMirror(url + "?ssl-mode=DISABLED", "Access denied");
  ExpectMirror(sql.url() + "?ssl-mode=DISABLED");
  ExpectMirror(sql.url("wrong") + "?ssl-mode=REQUIRED", "Access denied");

  // Written as one number, the server's address is not recognized as loopback, so this shows the
  // default for a remote server.
  const std::string number = std::to_string(ntohl(inet_addr(sql.host().c_str())));
  ExpectMirror(absl::StrReplaceAll(sql.url(), {{sql.host(), number}}), "is not trusted");

  Install(other, sql);
  sql.Run(fmt::format("SET GLOBAL ssl_cert = '{}', GLOBAL ssl_key = '{}'", sql.PathOf("cert.pem"),
                      sql.PathOf("key.pem")));
  sql.Run("ALTER INSTANCE RELOAD TLS");
  ExpectMirror(url + "?ssl-mode=VERIFY_IDENTITY&ssl-ca=" + other.file);
  ExpectMirror(url + "?ssl-mode=VERIFY_CA&" + own_ca, "certificate");
}

TEST_F(MirrorConnectionTest, MariadbIsNeverUsedWithLessTlsThanWasAskedFor) {
  SqlServer sql("mariadb");
  const std::string url = AddTlsUser(sql);
  const Certificate certificate("DNS:localhost");
  const std::string ca = "ssl-ca=" + certificate.file;
  ExpectMirror(sql.url());
  ExpectMirror(sql.url() + "?ssl-mode=DISABLED");
  for (const std::string& query : Words{"ssl-mode=REQUIRED", "ssl-mode=VERIFY_CA&" + ca, ca}) {
    ExpectMirror(sql.url() + '?' + query, "the server offers no TLS");
  }

  Install(certificate, sql);
  sql.Kill();
  sql.Start("--ssl-cert=$PWD/cert.pem --ssl-key=$PWD/key.pem");
  ExpectMirror(url + "?ssl-mode=REQUIRED");
  ExpectMirror(url + "?ssl-mode=VERIFY_CA&" + ca);
  ExpectMirror(url + "?ssl-mode=VERIFY_IDENTITY&" + ca, "does not name " + sql.host());
  ExpectMirror(url + "?ssl-mode=DISABLED", "Access denied");
  ExpectMirror(fmt::format("mysql://secure:{}@localhost/ledger?socket={}&{}", kSqlPassword,
                           sql.PathOf("socket"), ca));

  const Outcome from_environment = RunProgram(
      {"env", std::string("MYSQL_PWD=") + kSqlPassword, kProgram, "mirror", "--data", data,
       fmt::format("mysql://secure@{}:{}/ledger?ssl-mode=REQUIRED", sql.host(), SqlServer::kPort)});
  EXPECT_EQ(from_environment.status, 0) << from_environment.errors;

  ExpectMirror(url + "?ssl-mode=PREFERRED", "the URL must be like");
  ExpectMirror(url + "?ssl-mode=VERIFY_IDENTITY&ssl-mode=DISABLED", "the URL must be like");
  ExpectMirror(url + "?ssl-mode=VERIFY_CA", "needs the authority");
  ExpectMirror(url + "?ssl-mode=REQUIRED&" + ca, "ssl-ca would be ignored");
}

TEST_F(MirrorConnectionTest, NoSettingLeaksToOtherClientsOfPgbouncer) {
  const SqlServer sql("postgresql");
  constexpr int kPoolPort = SqlServer::kPort + 1;
  // With a pool of one, every client gets the session that the mirror used.
  WriteFile(scratch / "users", fmt::format("\"ledger\" \"{}\"\n", kSqlPassword));
  WriteFile(scratch / "pool.ini",
            fmt::format("[databases]\npostgres = host={0} port={1}\n"
                        "[pgbouncer]\nlisten_addr = {0}\nlisten_port = {2}\nunix_socket_dir =\n"
                        "auth_type = scram-sha-256\nauth_file = users\n"
                        "pool_mode = transaction\ndefault_pool_size = 1\n",
                        sql.host(), SqlServer::kPort, kPoolPort));
  const ChildProcess pool(SqlServerCommand(scratch, "exec pgbouncer pool.ini"), {},
                          scratch / "log");
  const std::string url =
      fmt::format("postgresql://ledger:{}@{}:{}/postgres", kSqlPassword, sql.host(), kPoolPort);
  ASSERT_TRUE(Eventually([&] { return ConnectDatabase(url).ok(); })) << ReadFile(scratch / "log");
  const auto settings = [&] {
    std::string text;
    EXPECT_EQ(ConnectDatabase(url).value()->Query(
                  "SELECT name, setting FROM pg_settings WHERE source = 'session' AND "
                  "name NOT IN ('application_name', 'client_encoding')",
                  [&](auto cells) { text += fmt::format("{}={} ", cells[0], cells[1]); }),
              absl::OkStatus());
    return text;
  };

  ASSERT_EQ(Hotledger({"mirror", "--data", data, url}).status, 0);
  EXPECT_EQ(settings(), "");
  // The limit on a stalled transaction still holds inside the mirror's own transactions.
  sql.Run(
      "ALTER TABLE hotledger_entries ADD stall_limit TEXT DEFAULT "
      "current_setting('idle_in_transaction_session_timeout')");
  Fund(*OpenLedger(data).value(), "b", 5);
  ASSERT_EQ(Hotledger({"mirror", "--data", data, url}).status, 0);
  EXPECT_EQ(sql.Rows("SELECT stall_limit FROM hotledger_entries WHERE seq = 4"), Words{"1min"});
  EXPECT_EQ(Hotledger({"reconcile", "--data", data, "--mirror", url}).status, 0);
  EXPECT_EQ(settings(), "");
}

}  // namespace
}  // namespace hotledger
