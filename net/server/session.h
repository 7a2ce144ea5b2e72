// The seam between a connection, which moves bytes, and a protocol, which gives them meaning.

#ifndef NET_SERVER_SESSION_H_
#define NET_SERVER_SESSION_H_

#include <string>
#include <string_view>

#include "hotledger/reply.h"

namespace hotledger {

// Small requests that arrive together become one job, up to about this size.
inline constexpr size_t kJobBytes = size_t{64} << 10;

// What a session may do with its connection.
class Link {
 public:
  virtual ~Link() = default;

  // What is appended here gets sent.
  virtual std::string& output() = 0;

  // False if `token` is not accepted. Otherwise what is submitted from now on has its role.
  virtual bool LogIn(std::string_view token) = 0;

  // Over a flow limit, commands are to wait instead of being refused. And once one is refused for
  // its role or for lack of room, so are all later writes.
  virtual void Pace() = 0;

  // Sends one or more command records to the ledger. Session::Reply gets the replies, later. It
  // needs a LogIn first, and must be the last thing but Finish that a Receive does.
  virtual void Submit(std::string commands) = 0;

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

  // Whether it can take nothing more until it has had replies.
  virtual bool waiting() const { return false; }

  // The memory that it holds of a request that is still arriving.
  virtual size_t partial_bytes() const { return 0; }

  // Gets the next reply records, in order.
  virtual void Reply(std::string_view replies, Link& link) = 0;

  // Writes why the connection is about to close, in the protocol's own way.
  virtual void SayGoodbye(Status status, std::string_view message, Link& link) = 0;
};

}  // namespace hotledger

#endif  // NET_SERVER_SESSION_H_
