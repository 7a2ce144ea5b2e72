// A thread that has just been busy polls before it sleeps, because waking a thread costs more than
// a request does.

#ifndef ENGINE_BASE_POLLER_H_
#define ENGINE_BASE_POLLER_H_

#include <chrono>
#include <thread>
#include <utility>

#include "engine/base/cpus.h"

namespace hotledger {

// Between polls it yields to any other thread that is ready. If many are, it then waits behind them
// all, whereas a thread that is woken runs at once. So it stops polling for a while when it sees
// such a crowd. One on only its own CPUs shows as a long yield.
class Poller {
 public:
  // Polls `found` for up to `time`, and returns whether it came true.
  template <class Found>
  bool Poll(std::chrono::microseconds time, Found found) {
    if (found()) return true;
    Clock::time_point now = Clock::now();
    if (time.count() > 0 && now >= next_look_) {
      next_look_ = now + kPause;
      // A crowd that waits for its replies may be asleep at the next look or two.
      if (CpusAreCrowded()) resume_at_ = now + 5 * kPause;
    }
    for (const Clock::time_point until = now + time; now < until && now >= resume_at_;) {
      std::this_thread::yield();
      const Clock::time_point before = std::exchange(now, Clock::now());
      if (now - before > kLongYield) resume_at_ = now + kPause;
      if (found()) return true;
    }
    return false;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::microseconds kLongYield{800};
  static constexpr std::chrono::milliseconds kPause{20};

  Clock::time_point resume_at_;
  Clock::time_point next_look_;
};

}  // namespace hotledger

#endif  // ENGINE_BASE_POLLER_H_
