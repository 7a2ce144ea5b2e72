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

// One read and one write may be under way at once. Each callback must keep the stream alive.
class Stream {
 public:
  using Error = boost::system::error_code;
  using Moved = std::function<void(Error, size_t size)>;

  // Without `tls`, it is plain.
  Stream(Socket socket, const std::shared_ptr<Tls>& tls);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  Socket& socket() { return socket_; }
  const Socket& socket() const { return socket_; }

  // Starts a connected socket, as the server or as a client of `host`, whose certificate must bear
  // that name. A plain one calls `done` at once.
  void StartAsServer(const std::function<void(Error)>& done);
  void StartAsClient(const std::string& host, const std::function<void(Error)>& done);

  // For people. It names what was wrong with a certificate.
  std::string Explain(Error error) const;

  static bool IsEnd(Error error);

  void ReadSome(std::span<char> room, Moved done);
  void WriteSome(std::string_view bytes, Moved done);

 private:
  struct Secured;

  void SetOptions();

  Socket socket_;
  std::unique_ptr<Secured> secured_;
};

}  // namespace hotledger

#endif  // NET_PROTOCOL_STREAM_H_
