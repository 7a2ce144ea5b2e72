#ifndef ENGINE_BASE_FAIR_MUTEX_H_
#define ENGINE_BASE_FAIR_MUTEX_H_

#include <mutex>

#include "absl/base/thread_annotations.h"

namespace hotledger {

// A mutex that a busy thread can't take twice in a row while another thread waits for it.
class ABSL_LOCKABLE FairMutex {
  friend class FairLock;

  std::mutex next_;  // Held by the thread whose turn comes next.
  std::mutex owner_;
};

class ABSL_SCOPED_LOCKABLE FairLock {
 public:
  explicit FairLock(FairMutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : mutex_(mutex) {
    const std::scoped_lock next(mutex_.next_);
    mutex_.owner_.lock();
  }
  FairLock(const FairLock&) = delete;
  FairLock& operator=(const FairLock&) = delete;
  ~FairLock() ABSL_UNLOCK_FUNCTION() { mutex_.owner_.unlock(); }

 private:
  FairMutex& mutex_;
};

}  // namespace hotledger

#endif  // ENGINE_BASE_FAIR_MUTEX_H_
