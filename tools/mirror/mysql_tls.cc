// libmariadb has one switch for all checks of the server, which can't express MySQL's modes. With
// it off, the library logs in without TLS if the server offers none, and version 3.4 ignores the
// CA file. With it on, 3.3 always checks the host name, and 3.4 never does on loopback.
//
// So the checks are made here, in an authentication plugin, which is the one place where the
// library calls out between the TLS handshake and the password. The plugin logs nobody in: the
// server answers its empty reply by asking for the account's real plugin.

#include "tools/mirror/mysql_tls.h"

#include <fmt/core.h>
#include <mysql/plugin_auth.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "absl/strings/ascii.h"
#include "engine/base/check.h"

// This header declares the connection's TLS session only if it is given these two definitions.
#define HAVE_TLS
using uchar = unsigned char;
#include <ma_pvio.h>

namespace hotledger {
namespace {

constexpr const char* kPluginName = "hotledger_tls_check";

// One login, which the plugin finds in the connection's user data.
struct Attempt {
  const MysqlTls& tls;
  const std::string& password;
  std::optional<absl::Status> verdict{};  // Empty until the plugin has judged the server.
};

absl::Status TlsFailure(std::string_view why) {
  return absl::UnavailableError(fmt::format("MySQL: {}", why));
}

absl::Status CheckCertificate(MYSQL* connection, SslMode mode) {
  if (mode < SslMode::kVerifyCa) return absl::OkStatus();
  const char* library = "";
  mariadb_get_infov(connection, MARIADB_TLS_LIBRARY, &library);
  if (!std::string_view(library).starts_with("OpenSSL")) {
    return TlsFailure("checking a certificate takes a libmariadb that is built on OpenSSL");
  }
  const auto* const session = static_cast<const SSL*>(connection->net.pvio->ctls->ssl);
  X509* const certificate = SSL_get0_peer_certificate(session);
  if (certificate == nullptr) return TlsFailure("the server showed no certificate");
  if (const auto result = SSL_get_verify_result(session); result != X509_V_OK) {
    return TlsFailure(
        fmt::format("the server's certificate is not trusted: {}; name its authority with "
                    "ssl-ca=FILE, which for a stock MySQL is ca.pem in its data folder",
                    X509_verify_cert_error_string(result)));
  }
  if (mode == SslMode::kVerifyCa ||
      X509_check_host(certificate, connection->host, 0, 0, nullptr) == 1 ||
      X509_check_ip_asc(certificate, connection->host, 0) == 1) {
    return absl::OkStatus();
  }
  return TlsFailure(
      fmt::format("the server's certificate does not name {}; if it is the one that MySQL made for "
                  "itself, which names no host, use ssl-mode=VERIFY_CA",
                  connection->host));
}

int CheckServer(MYSQL_PLUGIN_VIO* channel, MYSQL* connection) {
  Attempt* attempt = nullptr;
  mysql_get_optionv(connection, MARIADB_OPT_USERDATA, const_cast<char*>(kPluginName), &attempt);
  if (attempt == nullptr) return CR_ERROR;
  if ((connection->server_capabilities & CLIENT_SSL) == 0) {
    attempt->verdict = TlsFailure(
        "the server offers no TLS; turn it on there or, on a network that you trust, use "
        "ssl-mode=DISABLED");
    return CR_ERROR;
  }
  // The first write makes the TLS handshake, and then sends the names of the user and the database.
  if (channel->write_packet(channel, nullptr, 0) != 0) return CR_ERROR;
  attempt->verdict = CheckCertificate(connection, attempt->tls.mode);
  if (!attempt->verdict->ok()) return CR_ERROR;
  // The library gets the password only now, because a server can make it skip this plugin.
  std::free(connection->passwd);
  connection->passwd = strdup(attempt->password.c_str());
  INVARIANT(connection->passwd != nullptr);
  return CR_OK;
}

// The layout of version 1.1 of the plugin interface, which 3.3 accepts too. The library declares it
// in <mysql/client_plugin.h>, but that includes a header that is not installed.
struct AuthenticationPlugin {
  st_mysql_client_plugin header;
  int (*authenticate_user)(MYSQL_PLUGIN_VIO*, MYSQL*);
  void (*hash_password)();
};

bool RegisterPlugin(MYSQL* connection) {
  constexpr int kAuthenticationType = 2;
  constexpr unsigned kInterfaceVersion = 0x0101;
  static AuthenticationPlugin plugin{};
  plugin.header.type = kAuthenticationType;
  plugin.header.interface_version = kInterfaceVersion;
  plugin.header.name = kPluginName;
  plugin.authenticate_user = CheckServer;
  return mysql_client_register_plugin(connection, &plugin.header) != nullptr;
}

}  // namespace

std::optional<SslMode> SslModeFrom(std::string_view name) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"DISABLED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"});
  const auto* const found =
      std::find(kNames.begin(), kNames.end(), absl::AsciiStrToUpper(std::string(name)));
  if (found == kNames.end()) return std::nullopt;
  return static_cast<SslMode>(found - kNames.begin());
}

absl::Status ConnectWithTls(MYSQL* connection, const MysqlTls& tls, const std::string& password,
                            absl::FunctionRef<absl::Status(const char* password)> connect) {
  const my_bool encrypt = tls.mode == SslMode::kDisabled ? 0 : 1;
  const my_bool verify = 0;  // From version 3.4 it is on by default, and turns TLS on too.
  mysql_options(connection, MYSQL_OPT_SSL_ENFORCE, &encrypt);
  mysql_options(connection, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
  if (encrypt == 0) return connect(password.c_str());

  static const bool registered = RegisterPlugin(connection);
  if (!registered) return TlsFailure("libmariadb refuses the plugin that checks the server's TLS");
  if (!tls.ca_file.empty()) {
    mysql_options(connection, MYSQL_OPT_SSL_CA, tls.ca_file.c_str());
  }
  Attempt attempt{tls, password};
  mysql_options(connection, MYSQL_DEFAULT_AUTH, kPluginName);
  mysql_optionsv(connection, MARIADB_OPT_USERDATA, kPluginName, &attempt);
  const absl::Status status = connect("");
  if (attempt.verdict) return attempt.verdict->ok() ? status : *attempt.verdict;
  RETURN_IF_ERROR(status);
  return TlsFailure("the server skipped the login step in which its TLS is checked");
}

}  // namespace hotledger
