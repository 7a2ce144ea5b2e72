// Implements MySQL's ssl-mode on top of libmariadb, which has no such option.

#ifndef TOOLS_MIRROR_MYSQL_TLS_H_
#define TOOLS_MIRROR_MYSQL_TLS_H_

#include <mysql.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace hotledger {

// Each mode checks all that the one before it does.
enum class SslMode : uint8_t {
  kDisabled,
  kRequired,        // The connection is encrypted.
  kVerifyCa,        // A trusted authority has signed the server's certificate.
  kVerifyIdentity,  // The certificate names the host.
};

// Parses a name such as VERIFY_CA, in any case.
std::optional<SslMode> SslModeFrom(std::string_view name);

struct MysqlTls {
  SslMode mode = SslMode::kDisabled;
  std::string ca_file{};  // Empty for the system's authorities.
};

// Calls `connect`, which must call mysql_real_connect with the password that it is given and return
// the outcome. A server that fails the checks of `tls` is sent nothing that depends on `password`.
absl::Status ConnectWithTls(MYSQL* connection, const MysqlTls& tls, const std::string& password,
                            absl::FunctionRef<absl::Status(const char* password)> connect);

}  // namespace hotledger

#endif  // TOOLS_MIRROR_MYSQL_TLS_H_
