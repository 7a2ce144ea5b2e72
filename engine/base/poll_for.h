#ifndef ENGINE_BASE_POLL_FOR_H_
#define ENGINE_BASE_POLL_FOR_H_

#include <chrono>
#include <thread>

namespace hotledger {

// Polls `found` for up to `time`, and returns whether it came true. A thread that has just been
// busy polls before it sleeps, because waking a thread costs more than a request does. Between
// polls it yields to any other thread that is ready.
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
