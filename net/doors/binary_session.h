#ifndef NET_DOORS_BINARY_SESSION_H_
#define NET_DOORS_BINARY_SESSION_H_

#include <string>

#include "net/protocol.h"
#include "net/session.h"

namespace hotledger {

// The server's side of the binary protocol.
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

#endif  // NET_DOORS_BINARY_SESSION_H_
