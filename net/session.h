// The seam between a connection, which moves bytes, and a protocol, which gives them meaning.

#ifndef NET_SESSION_H_
#define NET_SESSION_H_

#include <string>
#include <string_view>

#include "hotledger/reply.h"

namespace hotledger {

// What a session may do with its connection.
class Link {
 public:
  virtual ~Link() = default;

  // What is appended here gets sent.
  virtual std::string& output() = 0;

  // Sends one or more command records to the ledger. Session::Reply gets the replies.
  virtual void Submit(std::string commands) = 0;

  // The peer has shown a token, so the limit on the time that it may take for that ends.
  virtual void Admit() = 0;

  // Reads no more. Once all that was submitted is answered, says goodbye and closes.
  virtual void Finish(Status status, std::string message) = 0;
};

// One connection's protocol. It uses no socket, clock or thread.
class Session {
 public:
  virtual ~Session() = default;

  // Takes whole requests off `input`, and leaves the rest. It need not take all at once: it is
  // called again for as long as it takes any.
  virtual void Receive(std::string_view& input, Link& link) = 0;

  // Gets the next reply records, in order.
  virtual void Reply(std::string_view replies, Link& link) = 0;

  // Writes why the connection is about to close, in the protocol's own way.
  virtual void SayGoodbye(Status status, std::string_view message, Link& link) = 0;
};

}  // namespace hotledger

#endif  // NET_SESSION_H_
