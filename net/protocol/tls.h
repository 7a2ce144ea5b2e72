#ifndef NET_PROTOCOL_TLS_H_
#define NET_PROTOCOL_TLS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace boost::asio::ssl {
class context;
}

namespace hotledger {

// The TLS settings of a server or a client. Both require TLS 1.2 or later, and read PEM files.
using Tls = boost::asio::ssl::context;

absl::StatusOr<std::shared_ptr<Tls>> ServerTls(const std::string& certificate_file,
                                               const std::string& key_file);

// Trusts only the certificate authorities in `ca_file`, or the system's if no file is named.
absl::StatusOr<std::shared_ptr<Tls>> ClientTls(const std::string& ca_file);

}  // namespace hotledger

#endif  // NET_PROTOCOL_TLS_H_
