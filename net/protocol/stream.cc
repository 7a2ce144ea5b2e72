#include "net/protocol/stream.h"

#include <boost/asio/ssl/stream.hpp>
#include <utility>

namespace hotledger {

namespace asio = boost::asio;

struct Stream::Secured : asio::ssl::stream<Socket&> {
  Secured(Socket& socket, std::shared_ptr<Tls> settings)
      : stream(socket, *settings), tls(std::move(settings)) {}

  std::shared_ptr<Tls> tls;
};

Stream::Stream(Socket socket, const std::shared_ptr<Tls>& tls)
    : socket_(std::move(socket)),
      secured_(tls == nullptr ? nullptr : std::make_unique<Secured>(socket_, tls)) {}

Stream::~Stream() = default;

void Stream::SetOptions() {
  Error ignored;  // The next read reports a dead socket.
  socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  socket_.set_option(asio::socket_base::keep_alive(true), ignored);
}

void Stream::StartAsServer(const std::function<void(Error)>& done) {
  SetOptions();
  secured_ == nullptr ? done({}) : secured_->async_handshake(Secured::server, done);
}

void Stream::StartAsClient(const std::string& host, const std::function<void(Error)>& done) {
  SetOptions();
  if (secured_ == nullptr) return done({});
  // In OpenSSL 3, this call accepts an IP address as well as a name.
  if (SSL_set1_host(secured_->native_handle(), host.c_str()) != 1) {
    return done(asio::error::invalid_argument);
  }
  Error not_an_address;
  asio::ip::make_address(host, not_an_address);
  if (not_an_address) SSL_set_tlsext_host_name(secured_->native_handle(), host.c_str());
  secured_->async_handshake(Secured::client, done);
}

std::string Stream::Explain(Error error) const {
  if (secured_ == nullptr || error.category() != asio::error::get_ssl_category()) {
    return error.message();
  }
  const auto verdict = SSL_get_verify_result(secured_->native_handle());
  return verdict == X509_V_OK ? "TLS failed: " + error.message() + "; does the server use it?"
                              : std::string("its certificate is not trusted: ") +
                                    X509_verify_cert_error_string(verdict);
}

// A close without TLS's close_notify counts as a normal end. That is safe because every protocol
// here frames its own messages, and so detects a truncated one.
bool Stream::IsEnd(Error error) {
  return error == asio::error::eof || error == asio::ssl::error::stream_truncated;
}

void Stream::ReadSome(std::span<char> space, Moved done) {
  const auto buffer = asio::buffer(space.data(), space.size());
  secured_ == nullptr ? socket_.async_read_some(buffer, std::move(done))
                      : secured_->async_read_some(buffer, std::move(done));
}

void Stream::WriteSome(std::string_view bytes, Moved done) {
  const auto buffer = asio::buffer(bytes.data(), bytes.size());
  secured_ == nullptr ? socket_.async_write_some(buffer, std::move(done))
                      : secured_->async_write_some(buffer, std::move(done));
}

}  // namespace hotledger
