// Decides which thread runs a client's io_context: the client's own, or a caller that would
// otherwise sleep. At most one does at a time.

#ifndef NET_CLIENT_IO_RUNNER_H_
#define NET_CLIENT_IO_RUNNER_H_

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <thread>

#include "engine/base/mutex.h"

namespace hotledger {

class IoRunner {
 public:
  // Its functions are called by the thread that runs the io_context.
  class Work {
   public:
    virtual ~Work() = default;

    virtual void TakeSubmitted() = 0;

    // Follows every handler. Returns whether a call has ended since the last time.
    virtual bool AfterHandler() = 0;

    // While this is true, no thread runs the io_context, so that a caller can.
    virtual bool MayRest() = 0;
  };

  IoRunner(boost::asio::io_context& io, Work& work) : io_(io), work_(work) {}
  ~IoRunner();

  void Start();

  // Has TakeSubmitted called soon. If no thread runs the io_context, this one does, until a call
  // ends or `lend` has passed.
  void Notify(std::chrono::milliseconds lend);

 private:
  enum class Turn : uint8_t { kNobody, kCaller, kOwnThread, kStopped };

  void RunOwnThread();
  void Resume();

  // Returns the turn that follows that of the present thread.
  Turn PassOn();

  boost::asio::io_context& io_;
  Work& work_;
  const boost::asio::executor_work_guard<boost::asio::io_context::executor_type> guard_{
      io_.get_executor()};
  Mutex mutex_;
  std::condition_variable changed_;
  Turn turn_ ABSL_GUARDED_BY(mutex_) = Turn::kOwnThread;
  std::jthread thread_;
};

}  // namespace hotledger

#endif  // NET_CLIENT_IO_RUNNER_H_
