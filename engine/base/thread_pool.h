#ifndef ENGINE_BASE_THREAD_POOL_H_
#define ENGINE_BASE_THREAD_POOL_H_

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

#include "engine/base/mutex.h"

namespace hotledger {

// Threads that work side by side with their owner, and sleep otherwise. They start when first used.
class ThreadPool {
 public:
  // `size` counts the owner.
  explicit ThreadPool(size_t size) : wakes_(size) {}
  ~ThreadPool();

  size_t size() const { return wakes_.size(); }

  // Calls `work(n)` on the nth thread, from 1 to below `threads`: 0 is the owner's part. Wait
  // before the next Start.
  void Start(size_t threads, std::function<void(size_t)> work);
  void Wait();

 private:
  void Serve(size_t number);

  Mutex mutex_;
  std::vector<std::condition_variable> wakes_;  // One for each thread.
  std::condition_variable done_;
  std::function<void(size_t)> work_ ABSL_GUARDED_BY(mutex_);
  uint64_t round_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t wanted_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t running_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> threads_;
};

}  // namespace hotledger

#endif  // ENGINE_BASE_THREAD_POOL_H_
