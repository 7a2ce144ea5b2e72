// Tracks a client's unanswered batches: what to send next, and which replies have arrived.

#ifndef NET_CLIENT_CALLS_H_
#define NET_CLIENT_CALLS_H_

#include <chrono>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "hotledger/hotledger.h"

namespace hotledger {

struct Call {
  enum class Kind : uint8_t {
    kSubmitted,
    kAwaited,  // It is made again if flow limits refuse it.
    kProbe,    // The client's own.
  };

  Replies TakeReplies() { return {std::move(replies), count}; }

  std::string commands;
  size_t count = 0;
  Ledger::Callback done;
  std::chrono::steady_clock::time_point deadline;
  Kind kind = Kind::kSubmitted;

  std::string replies{};
  size_t answered = 0;
  bool sent = false;      // Some of it was sent on the current connection.
  bool in_doubt = false;  // It was sent on an earlier connection, so it may have run.
  bool all_final = true;  // The server gave only final replies, so they need no decoding.
};

// The queue of calls. It uses no socket, clock or thread, so that it can be tested alone.
class Calls {
 public:
  // `end` gets each call once it has all its replies.
  explicit Calls(std::function<void(Call&)> end) : end_(std::move(end)) {}

  bool empty() const { return calls_.empty(); }
  size_t size() const { return calls_.size(); }
  std::chrono::steady_clock::time_point first_deadline() const { return calls_.front().deadline; }

  void Add(Call call);

  // Appends a frame of the next unsent commands, if there are any.
  void AppendNextFrame(std::string& out);

  // Hands each reply to its call. Fails at a reply after which the command must be sent again, and
  // at a reply to no command.
  absl::Status Receive(std::string_view replies);

  // After Receive has failed at a kNotLeader reply, returns the leader's address once. The address
  // is empty if the node knows of no leader.
  std::optional<std::string> TakeRedirect() { return std::exchange(redirect_, std::nullopt); }

  // Marks every unanswered command to be sent again, on a new connection.
  void Rewind();

  // Ends every call, with `unsent` as the status if it can't have taken effect.
  void FailAll(Status unsent, std::string_view why);

 private:
  absl::Status TakeReply(Call& call, std::string_view record);
  void FinishAnswered();

  std::function<void(Call&)> end_;
  std::deque<Call> calls_;
  size_t next_call_ = 0;  // What has not been sent on this connection starts here,
  size_t next_byte_ = 0;  // at this record.
  std::string payload_;
  std::optional<std::string> redirect_;
};

}  // namespace hotledger

#endif  // NET_CLIENT_CALLS_H_
