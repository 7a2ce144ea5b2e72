#include "net/client/io_runner.h"

#include <boost/asio/post.hpp>

namespace hotledger {

IoRunner::~IoRunner() {
  const MutexLock lock(mutex_);
  turn_ = Turn::kStopped;
  io_.stop();
  changed_.notify_one();
}

void IoRunner::Start() {
  thread_ = std::jthread([this] { RunOwnThread(); });
}

void IoRunner::Notify(std::chrono::milliseconds lend) {
  MutexLock lock(mutex_);
  const bool resting = turn_ == Turn::kNobody;
  if (resting) turn_ = lend.count() > 0 ? Turn::kCaller : Turn::kOwnThread;
  lock.Unlock();
  if (!resting) return boost::asio::post(io_, [this] { work_.TakeSubmitted(); });
  if (lend.count() > 0) {
    const auto until = std::chrono::steady_clock::now() + lend;
    Resume();
    while (!work_.AfterHandler() && !work_.MayRest() && io_.run_one_until(until) != 0) {
    }
    if (PassOn() == Turn::kNobody) return;
  }
  changed_.notify_one();
}

void IoRunner::RunOwnThread() {
  while (true) {
    {
      MutexLock lock(mutex_);
      while (turn_ == Turn::kNobody || turn_ == Turn::kCaller) changed_.wait(lock);
      if (turn_ == Turn::kStopped) return;
    }
    Resume();
    do {
      work_.AfterHandler();
    } while (PassOn() == Turn::kOwnThread && io_.run_one() != 0);
  }
}

void IoRunner::Resume() {
  // The connection may have closed during the rest. A call that was sent on it would be in doubt.
  io_.poll();
  work_.TakeSubmitted();
}

IoRunner::Turn IoRunner::PassOn() {
  const MutexLock lock(mutex_);
  if (turn_ != Turn::kStopped) turn_ = work_.MayRest() ? Turn::kNobody : Turn::kOwnThread;
  return turn_;
}

}  // namespace hotledger
