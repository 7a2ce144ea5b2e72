// Decides when a standby may run the reads of a client that accepts its answers.

#ifndef ENGINE_RUNTIME_STANDBY_GATE_H_
#define ENGINE_RUNTIME_STANDBY_GATE_H_

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "engine/runtime/job_queue.h"
#include "engine/runtime/ledger_clock.h"

namespace hotledger {

// A standby answers only if it had all of the cluster's entries, and its tokens, this recently.
inline constexpr std::chrono::seconds kLongestStandbyLag{2};

// Not thread-safe.
class StandbyGate {
 public:
  enum class Verdict : uint8_t { kRun, kWait, kTooFarBehind };

  // Whether the books hold only committed entries, and have followed the cluster since.
  bool open() const { return caught_up_at_.has_value(); }
  void NoteCaughtUp(Instant when) { caught_up_at_ = when; }
  void Shut() { caught_up_at_.reset(); }

  // While it is paused, the node changes its books or its role, and every read waits.
  void Pause(bool paused) { paused_ = paused; }

  // The books have the entries up to `seq`. After kWait, the job is among its caller's parked ones.
  Verdict Judge(const std::shared_ptr<Job>& job, Seq seq, Instant now) {
    const bool behind =
        !open() || now - *caught_up_at_ > kLongestStandbyLag || job->needed_seq > seq;
    if (!paused_ && !behind) return Verdict::kRun;
    if (!paused_) {
      const Instant deadline = job->arrived + kLongestWait;
      if (now >= deadline) return Verdict::kTooFarBehind;
      next_deadline_ = std::min(next_deadline_, deadline);
    }
    job->caller->parked.push_back(job);
    waiting_.insert(job->caller);
    return Verdict::kWait;
  }

  // Queues the jobs that wait again, to be judged anew. Call it after a change, or a deadline.
  void Requeue(JobQueue& queue) {
    for (const auto& caller : std::exchange(waiting_, {})) queue.PutBack(caller->parked);
    next_deadline_ = Instant::max();
  }
  Instant next_deadline() const { return next_deadline_; }
  bool empty() const { return waiting_.empty(); }

 private:
  // A client with several addresses gives up on a node that is silent for half as long again.
  static constexpr std::chrono::seconds kLongestWait{1};

  std::optional<Instant> caught_up_at_;
  bool paused_ = false;
  std::set<std::shared_ptr<Caller>> waiting_;
  Instant next_deadline_ = Instant::max();
};

}  // namespace hotledger

#endif  // ENGINE_RUNTIME_STANDBY_GATE_H_
