#include "engine/loop/courier.h"

#include <utility>

namespace hotledger {

Courier::Courier(std::function<void(Answer&)> resolve, size_t readers)
    : resolve_(std::move(resolve)) {
  for (size_t i = 0; i < readers; ++i) readers_.emplace_back([this] { Serve(); });
}

Courier::~Courier() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  wake_.notify_all();
}

void Courier::Send(Answer answer) {
  {
    const std::scoped_lock lock(mutex_);
    const std::shared_ptr<Caller>& caller = answer.job->caller;
    if (!answer.reads.empty() || !caller->behind_read.empty()) {
      if (caller->behind_read.empty()) {
        callers_.push_back(caller);
        wake_.notify_one();
      }
      caller->behind_read.push_back(std::move(answer));
      return;
    }
  }
  answer.job->deliver(answer);
}

void Courier::Serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return !callers_.empty() || stopping_; });
    if (callers_.empty()) return;
    const std::shared_ptr<Caller> caller = std::move(callers_.front());
    callers_.pop_front();
    {
      // Its place stays taken until it is delivered, so that Send keeps later answers behind it.
      Answer answer = std::move(caller->behind_read.front());
      lock.unlock();
      if (!answer.reads.empty()) resolve_(answer);
      answer.job->deliver(answer);
    }
    lock.lock();
    caller->behind_read.pop_front();
    if (!caller->behind_read.empty()) callers_.push_back(caller);
  }
}

}  // namespace hotledger
