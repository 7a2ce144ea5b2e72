#include "engine/base/thread_pool.h"

namespace hotledger {

ThreadPool::~ThreadPool() {
  const MutexLock lock(mutex_);
  stopping_ = true;
  wake_.notify_all();
}

void ThreadPool::Start(std::function<void(size_t)> work) {
  while (threads_.size() + 1 < size_) {
    threads_.emplace_back([this, number = threads_.size() + 1] { Serve(number); });
  }
  MutexLock lock(mutex_);
  work_ = std::move(work);
  ++round_;
  running_ = threads_.size();
  lock.Unlock();
  wake_.notify_all();
}

void ThreadPool::Wait() {
  MutexLock lock(mutex_);
  while (running_ != 0) done_.wait(lock);
}

void ThreadPool::Serve(size_t number) {
  MutexLock lock(mutex_);
  for (uint64_t served = 0;; ++served) {
    while (round_ == served && !stopping_) wake_.wait(lock);
    if (stopping_) return;
    const std::function<void(size_t)>* work = &work_;  // Start leaves it alone until all are done.
    lock.Unlock();
    (*work)(number);
    lock.Lock();
    if (--running_ == 0) done_.notify_one();
  }
}

}  // namespace hotledger
