// Hands durable answers to their callers, in each caller's order.

#ifndef ENGINE_RUNTIME_REPLY_DISPATCHER_H_
#define ENGINE_RUNTIME_REPLY_DISPATCHER_H_

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "engine/sequencer/job.h"

namespace hotledger {

// A slow read goes to a reader thread, and holds up only the answers behind it of the same caller.
// A read that waits for new entries takes no thread meanwhile, and ends its wait for any answer
// that comes behind it.
class ReplyDispatcher {
 public:
  // `resolve` fills in an answer's slow reads.
  ReplyDispatcher(std::function<void(Answer&)> resolve, size_t readers);

  // Delivers all that it has first.
  ~ReplyDispatcher();

  // For one thread at a time.
  void Send(Answer answer);

  // Says how far the journal is durable, before the answers of each commit are sent.
  void Advance(Seq durable_seq);

 private:
  using Clock = std::chrono::steady_clock;

  void Serve();
  void EndWaits(Clock::time_point due);

  std::function<void(Answer&)> resolve_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::shared_ptr<Caller>> callers_;  // Those with answers that no reader has taken.
  std::set<std::pair<Clock::time_point, std::shared_ptr<Caller>>> waiting_;  // For an entry.
  Seq durable_seq_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> readers_;
};

}  // namespace hotledger

#endif  // ENGINE_RUNTIME_REPLY_DISPATCHER_H_
