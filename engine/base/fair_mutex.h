#ifndef ENGINE_BASE_FAIR_MUTEX_H_
#define ENGINE_BASE_FAIR_MUTEX_H_

#include <mutex>

namespace hotledger {

// A mutex that a busy thread can't take twice in a row while another waits for it.
class FairMutex {
 public:
  void lock() {  // NOLINT(readability-identifier-naming): std::scoped_lock calls these.
    const std::scoped_lock next_in_line(gate_);
    room_.lock();
  }
  void unlock() { room_.unlock(); }  // NOLINT(readability-identifier-naming)

 private:
  std::mutex gate_;
  std::mutex room_;
};

}  // namespace hotledger

#endif  // ENGINE_BASE_FAIR_MUTEX_H_
