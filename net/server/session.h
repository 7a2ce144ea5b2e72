// The interfaces between a connection, which moves bytes, and a protocol, which interprets them.
// Both are used only on the connection's network thread.

#ifndef NET_SERVER_SESSION_H_
#define NET_SERVER_SESSION_H_

#include <string>
#include <string_view>

#include "hotledger/feed.h"
#include "hotledger/reply.h"
#include "net/protocol/frames.h"

namespace hotledger {

// Small requests that arrive together become one job, up to about this size.
inline constexpr size_t kJobBytes = size_t{64} << 10;

// What an event stream is to carry.
struct StreamRequest {
  Seq after = 0;
  FeedFilter filter{};
  Seq ledger_seq = 0;  // Where the ledger ended when the request was accepted.
};

// What a session may do with its connection.
class Link {
 public:
  virtual ~Link() = default;

  // The connection sends whatever the session appends to this string.
  virtual std::string& output() = 0;

  // The address to which the peer connected.
  virtual Address local_address() = 0;

  // Returns false if `token` is not accepted. Otherwise later commands run with the token's role
  // and scope.
  virtual bool LogIn(std::string_view token) = 0;

  // From now on, commands over a rate limit wait instead of being refused. To keep writes in order,
  // once one is refused as unauthorized or overloaded, all later writes are refused too.
  virtual void Pace() = 0;

  // Whether the commands that are submitted from now on may draw on their token's reserve, which
  // lets a person read or freeze an account that is over its rate limit.
  virtual void UseReserve(bool /*wanted*/) {}

  // Sends one or more command records to the ledger. The replies arrive later, at Session::Reply.
  // LogIn must have succeeded. After this call, Session::Receive may only call Finish and return.
  virtual void Submit(std::string commands) = 0;

  // Sets whether a standby may answer the reads that are submitted from now on.
  virtual void AllowStandby(bool allowed) = 0;
  virtual bool is_ready_standby() = 0;

  // From now on, the connection itself appends the feed to the output, as server-sent events. The
  // ledger must have just answered a `feed` command with the same fields, which checks them.
  virtual void StreamFeed(StreamRequest request) = 0;

  // Stops reading. Once every submitted command is answered, the connection calls
  // Session::SayGoodbye, unless `status` is ok, and closes.
  virtual void Finish(Status status, std::string message) = 0;
};

// The protocol state of one connection. A session uses no socket, clock or thread, so it can be
// fuzzed by itself.
class Session {
 public:
  virtual ~Session() = default;

  // Removes complete requests from the front of `input`. It may stop early, because the connection
  // calls it again for as long as it consumes anything.
  virtual void Receive(std::string_view& input, Link& link) = 0;

  // Whether the session needs pending replies before it can consume more input.
  virtual bool waiting() const { return false; }

  // The memory that the session holds for a request that is still arriving.
  virtual size_t partial_bytes() const { return 0; }

  // Receives the next reply records, in the order of their commands.
  virtual void Reply(std::string_view replies, Link& link) = 0;

  // Whether the peer has subscribed to changes of leader. A subscriber may stay without a token.
  virtual bool subscribed() const { return false; }

  // Tells a subscriber of a new leader, if there is one. It is called about once a second.
  virtual void Announce(Link& /*link*/) {}

  // Writes why the connection is about to close, if the protocol has a way to say so.
  virtual void SayGoodbye(Status status, std::string_view message, Link& link) = 0;
};

}  // namespace hotledger

#endif  // NET_SERVER_SESSION_H_
