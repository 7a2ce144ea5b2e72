#include "engine/base/thread_pool.h"

namespace hotledger {

ThreadPool::~ThreadPool() {
  const MutexLock lock(mutex_);
  stopping_ = true;
  for (std::condition_variable& wake : wakes_) wake.notify_one();
}

void ThreadPool::Start(size_t threads, std::function<void(size_t)> work) {
  while (threads_.size() + 1 < threads) {
    threads_.emplace_back([this, number = threads_.size() + 1] { Serve(number); });
  }
  MutexLock lock(mutex_);
  work_ = std::move(work);
  ++round_;
  wanted_ = threads;
  running_ = threads - 1;
  lock.Unlock();
  for (size_t number = 1; number < threads; ++number) wakes_[number].notify_one();
}

void ThreadPool::Wait() {
  MutexLock lock(mutex_);
  while (running_ != 0) done_.wait(lock);
}

void ThreadPool::Serve(size_t number) {
  MutexLock lock(mutex_);
  for (uint64_t served = 0;;) {
    while ((round_ == served || number >= wanted_) && !stopping_) wakes_[number].wait(lock);
    if (stopping_) return;
    served = round_;
    const std::function<void(size_t)>* work = &work_;  // Start leaves it alone until all are done.
    lock.Unlock();
    (*work)(number);
    lock.Lock();
    if (--running_ == 0) done_.notify_one();
  }
}

}  // namespace hotledger
