// A TCP socket, with or without TLS.

#ifndef NET_PROTOCOL_STREAM_H_
#define NET_PROTOCOL_STREAM_H_

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "net/protocol/tls.h"

namespace hotledger {

using Socket =
    boost::asio::basic_stream_socket<boost::asio::ip::tcp, boost::asio::io_context::executor_type>;

// At most one read and one write may be pending at a time. The caller's callbacks must keep the
// stream alive until they run.
class Stream {
 public:
  using Error = boost::system::error_code;
  using Moved = std::function<void(Error, size_t size)>;

  // The stream is unencrypted if `tls` is null.
  Stream(Socket socket, const std::shared_ptr<Tls>& tls);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  Socket& socket() { return socket_; }
  const Socket& socket() const { return socket_; }

  // These run the TLS handshake on a connected socket. A client checks that the server's
  // certificate names `host`. Without TLS, they call `done` at once.
  void StartAsServer(const std::function<void(Error)>& done);
  void StartAsClient(const std::string& host, const std::function<void(Error)>& done);

  // Describes `error` for a person, including the reason if a certificate was rejected.
  std::string Explain(Error error) const;

  // Whether `error` only means that the peer has finished sending.
  static bool IsEnd(Error error);

  void ReadSome(std::span<char> space, Moved done);
  void WriteSome(std::string_view bytes, Moved done);

 private:
  struct Secured;

  void SetOptions();

  Socket socket_;
  std::unique_ptr<Secured> secured_;
};

}  // namespace hotledger

#endif  // NET_PROTOCOL_STREAM_H_
