#include "engine/base/thread_pool.h"

namespace hotledger {

ThreadPool::~ThreadPool() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  wake_.notify_all();
}

void ThreadPool::Start(std::function<void(size_t)> work) {
  while (threads_.size() + 1 < size_) {
    threads_.emplace_back([this, number = threads_.size() + 1] { Serve(number); });
  }
  std::unique_lock lock(mutex_);
  work_ = std::move(work);
  ++round_;
  running_ = threads_.size();
  lock.unlock();
  wake_.notify_all();
}

void ThreadPool::Wait() {
  std::unique_lock lock(mutex_);
  done_.wait(lock, [&] { return running_ == 0; });
}

void ThreadPool::Serve(size_t number) {
  std::unique_lock lock(mutex_);
  for (uint64_t served = 0;; ++served) {
    wake_.wait(lock, [&] { return round_ > served || stopping_; });
    if (stopping_) return;
    lock.unlock();
    work_(number);
    lock.lock();
    if (--running_ == 0) done_.notify_one();
  }
}

}  // namespace hotledger
