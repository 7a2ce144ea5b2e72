#ifndef ENGINE_BASE_POLL_FOR_H_
#define ENGINE_BASE_POLL_FOR_H_

#include <chrono>
#include <thread>

namespace hotledger {

// Whether `found` comes true within `time`. A thread that has just been busy does this before it
// sleeps, as waking it would cost more than a request does. Any other thread that is ready goes
// first.
template <class Found>
bool PollFor(std::chrono::microseconds time, Found found) {
  for (const auto until = std::chrono::steady_clock::now() + time; !found();
       std::this_thread::yield()) {
    if (std::chrono::steady_clock::now() >= until) return false;
  }
  return true;
}

}  // namespace hotledger

#endif  // ENGINE_BASE_POLL_FOR_H_
