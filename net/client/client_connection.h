// A client's one attempt at a connection: it dials, greets, and then moves frames.

#ifndef NET_CLIENT_CLIENT_CONNECTION_H_
#define NET_CLIENT_CLIENT_CONNECTION_H_

#include <memory>
#include <string>
#include <string_view>

#include "net/protocol/frames.h"
#include "net/protocol/read_buffer.h"
#include "net/protocol/stream.h"

namespace hotledger {

// For the thread of its io_context.
class ClientConnection : public std::enable_shared_from_this<ClientConnection> {
 public:
  // It hears nothing more once the line is hung up.
  class Owner {
   public:
    virtual ~Owner() = default;

    virtual void OnWelcome() = 0;
    virtual void AppendNextFrame(std::string& out) = 0;
    virtual absl::Status OnReplies(std::string_view replies) = 0;  // An error breaks the line.

    // kUnauthenticated if the token was refused.
    virtual void OnBroken(const absl::Status& why) = 0;
  };

  ClientConnection(boost::asio::io_context& io, const std::shared_ptr<Tls>& tls, Owner& owner)
      : resolver_(io), stream_(Socket(io), tls), owner_(&owner), plain_(tls == nullptr) {}

  bool welcomed() const { return welcomed_; }

  void Dial(const Address& address, const Hello& hello);

  // Sends what the owner has, as soon as it can.
  void Write();
  void HangUp();

 private:
  // Wraps the handler of an operation.
  template <class Next>
  auto Then(Next next);

  void Read();
  absl::Status TakeFrames();
  absl::Status OnFrame(const Frame& frame);

  boost::asio::ip::tcp::resolver resolver_;
  Stream stream_;
  Owner* owner_;
  const bool plain_;
  ReadBuffer input_;
  std::string output_;
  size_t sent_ = 0;
  bool started_ = false;
  bool welcomed_ = false;
  bool writing_ = false;
};

}  // namespace hotledger

#endif  // NET_CLIENT_CLIENT_CONNECTION_H_
