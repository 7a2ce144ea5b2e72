#include "engine/runtime/reply_dispatcher.h"

#include <utility>

namespace hotledger {

ReplyDispatcher::ReplyDispatcher(std::function<void(Answer&)> resolve, size_t readers)
    : resolve_(std::move(resolve)) {
  for (size_t i = 0; i < readers; ++i) readers_.emplace_back([this] { Serve(); });
}

ReplyDispatcher::~ReplyDispatcher() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  EndWaits(Clock::time_point::max());
  wake_.notify_all();
}

void ReplyDispatcher::Send(Answer answer) {
  {
    const std::scoped_lock lock(mutex_);
    const std::shared_ptr<Caller>& caller = answer.job->caller;
    if (!answer.reads.empty() || !caller->behind_read.empty()) {
      const bool first = caller->behind_read.empty();
      if (first && answer.awaited_seq > durable_seq_) {
        waiting_.emplace(answer.wait_until, caller);
        wake_.notify_one();
      } else if (first || waiting_.erase({caller->behind_read.front().wait_until, caller}) != 0) {
        callers_.push_back(caller);
        wake_.notify_one();
      }
      caller->behind_read.push_back(std::move(answer));
      return;
    }
  }
  answer.job->deliver(answer);
}

void ReplyDispatcher::Advance(Seq durable_seq) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(durable_seq_, durable_seq) != durable_seq) EndWaits(Clock::time_point::max());
}

void ReplyDispatcher::EndWaits(Clock::time_point due) {
  for (; !waiting_.empty() && waiting_.begin()->first <= due; waiting_.erase(waiting_.begin())) {
    callers_.push_back(waiting_.begin()->second);
    wake_.notify_one();
  }
}

void ReplyDispatcher::Serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    if (!waiting_.empty()) EndWaits(Clock::now());
    if (callers_.empty()) {
      if (stopping_) return;
      if (waiting_.empty()) {
        wake_.wait(lock);
      } else {
        const Clock::time_point due = waiting_.begin()->first;
        wake_.wait_until(lock, due);
      }
      continue;
    }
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
