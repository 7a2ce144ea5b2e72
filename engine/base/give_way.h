// Lets long work share its CPU with the threads that a reply passes through. When every CPU is
// busy, Linux may leave each of those waiting until its next tick, which is often 4 ms away.

#ifndef ENGINE_BASE_GIVE_WAY_H_
#define ENGINE_BASE_GIVE_WAY_H_

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <thread>

namespace hotledger {

// Yields, unless this thread did so a moment ago. Call it often, with no lock held.
inline void GiveWay() {
  using Clock = std::chrono::steady_clock;
  constexpr Clock::duration kShortestTurn = std::chrono::microseconds(250);
  thread_local Clock::time_point next;
  const Clock::time_point before = Clock::now();
  if (before < next) return;
  std::this_thread::yield();
  // It then runs for as long as it has waited, so that threads which never yield can't starve it.
  const Clock::time_point after = Clock::now();
  next = after + std::max(kShortestTurn, after - before);
}

// The same for a loop whose steps take less time than reading the clock.
inline void GiveWayAt(size_t step) {
  constexpr size_t kStepsBetween = 4096;
  if (step % kStepsBetween == kStepsBetween - 1) GiveWay();
}

}  // namespace hotledger

#endif  // ENGINE_BASE_GIVE_WAY_H_
