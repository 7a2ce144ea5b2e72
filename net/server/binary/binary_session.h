#ifndef NET_SERVER_BINARY_BINARY_SESSION_H_
#define NET_SERVER_BINARY_BINARY_SESSION_H_

#include <string>

#include "net/protocol/frames.h"
#include "net/server/session.h"

namespace hotledger {

// The server's side of the binary protocol, which docs/protocol.md specifies.
class BinarySession final : public Session {
 public:
  void Receive(std::string_view& input, Link& link) override;
  void Reply(std::string_view replies, Link& link) override;
  void SayGoodbye(Status status, std::string_view message, Link& link) override;

 private:
  void Greet(const Frame& frame, Link& link);

  bool welcomed_ = false;
};

}  // namespace hotledger

#endif  // NET_SERVER_BINARY_BINARY_SESSION_H_
