// One connection of a client. It connects, sends the hello, and then exchanges frames.

#ifndef NET_CLIENT_CLIENT_CONNECTION_H_
#define NET_CLIENT_CLIENT_CONNECTION_H_

#include <boost/asio/steady_timer.hpp>
#include <memory>
#include <string>
#include <string_view>

#include "net/protocol/frames.h"
#include "net/protocol/read_buffer.h"
#include "net/protocol/stream.h"

namespace hotledger {

// Use it only on the thread that runs its io_context.
class ClientConnection : public std::enable_shared_from_this<ClientConnection> {
 public:
  // Receives the connection's events, until HangUp is called.
  class Owner {
   public:
    virtual ~Owner() = default;

    virtual void OnWelcome() = 0;
    virtual void AppendNextFrame(std::string& out) = 0;
    virtual absl::Status OnReplies(std::string_view replies) = 0;  // An error ends the connection.

    // `why` is kUnauthenticated if the token was refused.
    virtual void OnBroken(const absl::Status& why) = 0;
  };

  ClientConnection(boost::asio::io_context& io, const std::shared_ptr<Tls>& tls, Owner& owner)
      : io_(io), tls_(tls), resolver_(io), stream_(Socket(io), tls), owner_(&owner) {}

  bool welcomed() const { return welcomed_; }

  // Redis and HTTP servers wait for the end of a line, so they never answer a hello. With
  // `identify_peer`, a short silence opens a second connection, which sends a line of text. If one
  // of those protocols answers it, this connection fails with an error that names the protocol.
  void Dial(const Address& address, const Hello& hello, bool identify_peer);

  // Sends the owner's pending frames, as soon as the server has accepted the hello.
  void Write();
  void HangUp();

 private:
  // Wraps a completion handler, so that `next` runs only on success and before HangUp.
  template <class Next>
  auto Then(Next next);

  void Connect(const Address& address, bool identify_peer);
  void ProbeIfSilent(const Address& address);
  void Read();
  absl::Status TakeFrames();
  absl::Status OnFrame(const Frame& frame);

  boost::asio::io_context& io_;
  const std::shared_ptr<Tls> tls_;
  boost::asio::ip::tcp::resolver resolver_;
  Stream stream_;
  Owner* owner_;
  boost::asio::steady_timer silence_{io_};
  std::shared_ptr<ClientConnection> probe_;  // The second connection that Dial describes.
  bool is_probe_ = false;  // A probe reports nothing to the owner but another protocol.
  ReadBuffer input_;
  std::string output_;
  size_t sent_ = 0;
  bool started_ = false;
  bool welcomed_ = false;
  bool writing_ = false;
};

}  // namespace hotledger

#endif  // NET_CLIENT_CLIENT_CONNECTION_H_
