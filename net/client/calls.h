// A client's unanswered batches: what to send next, and whose replies have come.

#ifndef NET_CLIENT_CALLS_H_
#define NET_CLIENT_CALLS_H_

#include <chrono>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "hotledger/hotledger.h"

namespace hotledger {

struct Call {
  std::string commands;
  size_t count = 0;
  Ledger::Callback done;
  std::chrono::steady_clock::time_point deadline;

  std::string replies{};
  size_t answered = 0;
  bool sent = false;      // On this connection, in part or whole.
  bool in_doubt = false;  // It was sent on an earlier one, so it may have landed.
};

// Uses no socket, clock or thread.
class Calls {
 public:
  bool empty() const { return calls_.empty(); }
  std::chrono::steady_clock::time_point first_deadline() const { return calls_.front().deadline; }

  void Add(Call call);

  // Appends a frame of the next unsent commands, if there are any.
  void AppendNextFrame(std::string& out);

  // Gives reply records to their calls. Fails at one that only a resend can settle, or that was
  // not asked for.
  absl::Status Receive(std::string_view replies);

  // Once, after Receive has failed at a kNotLeader: the leader that it named, which may be empty.
  std::optional<std::string> TakeRedirect() { return std::exchange(redirect_, std::nullopt); }

  // Everything unanswered is to be sent again, on a new connection.
  void Rewind();

  // Ends every call, with `unsent` as the status if it can't have taken effect.
  void FailAll(Status unsent, std::string_view why);

 private:
  absl::Status TakeReply(Call& call, std::string_view record);
  void FinishAnswered();

  std::deque<Call> calls_;
  size_t next_call_ = 0;  // What has not been sent on this connection starts here,
  size_t next_byte_ = 0;  // at this record.
  std::string payload_;
  std::optional<std::string> redirect_;
};

}  // namespace hotledger

#endif  // NET_CLIENT_CALLS_H_
