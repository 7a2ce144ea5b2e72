// A commit in a cluster costs about the same whatever its size. Callers that send their next
// command as soon as they have a reply would split into two crowds, which take turns and each wait
// through the other's commit. So the next commit waits a moment for the callers that were just
// answered.

#ifndef ENGINE_RUNTIME_COMMIT_DELAY_H_
#define ENGINE_RUNTIME_COMMIT_DELAY_H_

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "engine/runtime/ledger_clock.h"

namespace hotledger {

// Not thread-safe.
class CommitDelay {
 public:
  // A commit has just answered this many requests.
  void AfterCommit(size_t answered, Instant now) {
    const bool waits = rest_ == 0 && answered <= kMostRequests;
    rest_ -= std::min(rest_, 1);
    expected_ = waits ? answered : 0;
    arrived_ = 0;
    until_ = waits ? now + std::min<Instant::duration>(now - began_, kLongest) : Instant::min();
  }

  void NoteArrival(size_t requests) { arrived_ += requests; }

  // The next commit waits until then, unless `gathered` comes true first.
  Instant until() const { return until_; }
  bool gathered() const { return arrived_ >= expected_; }

  void BeforeCommit(Instant now) {
    // Callers that don't come back at once gain nothing from the wait.
    if (4 * arrived_ < 3 * expected_) rest_ = kCommitsOfRest;
    expected_ = 0;
    until_ = Instant::min();
    began_ = now;
  }

 private:
  // With more, applying the next requests during a commit gains more.
  static constexpr size_t kMostRequests = 1024;
  static constexpr std::chrono::milliseconds kLongest{2};
  static constexpr int kCommitsOfRest = 16;

  size_t expected_ = 0;
  size_t arrived_ = 0;
  int rest_ = 0;
  Instant began_{};
  Instant until_ = Instant::min();
};

}  // namespace hotledger

#endif  // ENGINE_RUNTIME_COMMIT_DELAY_H_
