// The standard mutex, with the annotations that clang's thread-safety analysis needs. Mark what a
// mutex protects with ABSL_GUARDED_BY, and a function that needs it held with
// ABSL_EXCLUSIVE_LOCKS_REQUIRED.

#ifndef ENGINE_BASE_MUTEX_H_
#define ENGINE_BASE_MUTEX_H_

#include <mutex>
#include <shared_mutex>

#include "absl/base/thread_annotations.h"

namespace hotledger {

class ABSL_LOCKABLE Mutex : private std::mutex {
  friend class MutexLock;
};

// Holds a mutex for a scope. It is a std::unique_lock, so a condition variable can wait on it. The
// analysis doesn't follow a lock into a lambda, so wait in a loop rather than with a predicate.
class ABSL_SCOPED_LOCKABLE MutexLock : public std::unique_lock<std::mutex> {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : unique_lock(mutex) {}
  ~MutexLock() ABSL_UNLOCK_FUNCTION() {}  // NOLINT(modernize-use-equals-default): it is annotated.

  void Unlock() ABSL_UNLOCK_FUNCTION() { unlock(); }
  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { lock(); }
};

// A mutex that any number of readers, or one writer, may hold.
class ABSL_LOCKABLE SharedMutex : private std::shared_mutex {
  friend class ReaderLock;
  friend class WriterLock;
};

class ABSL_SCOPED_LOCKABLE ReaderLock {
 public:
  explicit ReaderLock(SharedMutex& mutex) ABSL_SHARED_LOCK_FUNCTION(mutex) : lock_(mutex) {}
  ~ReaderLock() ABSL_UNLOCK_FUNCTION() {}  // NOLINT(modernize-use-equals-default)

 private:
  std::shared_lock<std::shared_mutex> lock_;
};

class ABSL_SCOPED_LOCKABLE WriterLock {
 public:
  explicit WriterLock(SharedMutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : lock_(mutex) {}
  ~WriterLock() ABSL_UNLOCK_FUNCTION() {}  // NOLINT(modernize-use-equals-default)

 private:
  std::unique_lock<std::shared_mutex> lock_;
};

}  // namespace hotledger

#endif  // ENGINE_BASE_MUTEX_H_
