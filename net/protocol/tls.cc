#include "net/protocol/tls.h"

#include <fmt/core.h>
#include <unistd.h>

#include <boost/asio/ssl/context.hpp>
#include <cerrno>
#include <system_error>

namespace hotledger {
namespace {

std::shared_ptr<Tls> NewTls(Tls::method side) {
  auto tls = std::make_shared<Tls>(side);
  SSL_CTX_set_min_proto_version(tls->native_handle(), TLS1_2_VERSION);
  return tls;
}

absl::Status Unusable(std::string_view what, const std::string& file,
                      boost::system::error_code error) {
  const std::string why =
      access(file.c_str(), R_OK) != 0 ? std::generic_category().message(errno) : error.message();
  return absl::InvalidArgumentError(fmt::format("can't use {} as {}: {}", file, what, why));
}

}  // namespace

absl::StatusOr<std::shared_ptr<Tls>> ServerTls(const std::string& certificate_file,
                                               const std::string& key_file) {
  std::shared_ptr<Tls> tls = NewTls(Tls::tls_server);
  // OpenSSL would otherwise ask the terminal for a locked key's passphrase.
  tls->set_password_callback([](size_t, Tls::password_purpose) { return std::string(); });
  boost::system::error_code error;
  if (tls->use_private_key_file(key_file, Tls::pem, error)) {
    return Unusable("a PEM key without a passphrase", key_file, error);
  }
  if (tls->use_certificate_chain_file(certificate_file, error)) {
    return Unusable("a PEM certificate", certificate_file, error);
  }
  if (SSL_CTX_check_private_key(tls->native_handle()) != 1) {
    return absl::InvalidArgumentError(
        fmt::format("{} is not the key of {}", key_file, certificate_file));
  }
  return tls;
}

absl::StatusOr<std::shared_ptr<Tls>> ClientTls(const std::string& ca_file) {
  std::shared_ptr<Tls> tls = NewTls(Tls::tls_client);
  tls->set_verify_mode(Tls::verify_peer);
  boost::system::error_code error;
  if (ca_file.empty() ? tls->set_default_verify_paths(error)
                      : tls->load_verify_file(ca_file, error)) {
    return Unusable("PEM certificates to trust", ca_file, error);
  }
  return tls;
}

}  // namespace hotledger
