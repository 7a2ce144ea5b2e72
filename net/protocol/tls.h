#ifndef NET_PROTOCOL_TLS_H_
#define NET_PROTOCOL_TLS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace boost::asio::ssl {
class context;
}

namespace hotledger {

// The settings of one side of TLS 1.2 or later. Files are PEM.
using Tls = boost::asio::ssl::context;

absl::StatusOr<std::shared_ptr<Tls>> ServerTls(const std::string& certificate_file,
                                               const std::string& key_file);

// Trusts only the authorities in `ca_file`, or if that is empty, the system's.
absl::StatusOr<std::shared_ptr<Tls>> ClientTls(const std::string& ca_file);

}  // namespace hotledger

#endif  // NET_PROTOCOL_TLS_H_
