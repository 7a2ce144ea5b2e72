// Hands durable answers to their callers, in each caller's order.

#ifndef ENGINE_LOOP_COURIER_H_
#define ENGINE_LOOP_COURIER_H_

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/loop/job.h"

namespace hotledger {

// A slow read goes to a reader thread, and holds up only the answers behind it of the same caller.
class Courier {
 public:
  // `resolve` fills in an answer's slow reads.
  Courier(std::function<void(Answer&)> resolve, size_t readers);

  // Delivers all that it has first.
  ~Courier();

  // For one thread at a time.
  void Send(Answer answer);

 private:
  void Serve();

  std::function<void(Answer&)> resolve_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::shared_ptr<Caller>> callers_;  // Those with answers that no reader has taken.
  bool stopping_ = false;
  std::vector<std::jthread> readers_;
};

}  // namespace hotledger

#endif  // ENGINE_LOOP_COURIER_H_
