// The jobs that wait to be applied, and the back-pressure on callers that don't read their replies.

#ifndef ENGINE_RUNTIME_JOB_QUEUE_H_
#define ENGINE_RUNTIME_JOB_QUEUE_H_

#include <algorithm>
#include <deque>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "engine/sequencer/job.h"
#include "engine/tuning.h"

namespace hotledger {

// Not thread-safe. A caller's jobs keep their order. Those of a caller whose reply budget is used
// up are parked, so that other callers go on.
//
// Costly callers wait in a lane of their own, and the two lanes take turns. However many callers
// are costly, one that is not therefore waits for only one of their groups.
class JobQueue {
 public:
  // A caller is costly if its last turn cost over an eighth of what a group may.
  explicit JobQueue(const Tuning& tuning) : costly_from_(tuning.group_cost / 8 + 1) {}

  bool empty() const { return usual_.empty() && costly_.empty(); }
  size_t requests() const { return requests_; }
  bool has_costly() const { return !costly_.empty(); }
  bool HasOnly(const Job& job) const {
    return costly_.empty() && usual_.size() == 1 && usual_.front().get() == &job;
  }

  void Add(std::shared_ptr<Job> job) {
    requests_ += job->remaining();
    LaneOf(*job->caller).push_back(std::move(job));
  }

  // Moves jobs of one lane to `taken` until they hold at least `wanted` requests.
  void Take(size_t wanted, std::vector<std::shared_ptr<Job>>& taken) {
    for (int turn = 0; turn < 2 && taken.empty(); ++turn) {
      took_costly_ = !took_costly_;
      TakeFrom(took_costly_ ? costly_ : usual_, wanted, taken);
    }
  }

  // Empties `jobs`, and puts those that still have requests at the front of the queue.
  template <class Jobs>
  void PutBack(Jobs& jobs) {
    for (; !jobs.empty(); jobs.pop_back()) {
      if (jobs.back()->remaining() == 0) continue;
      requests_ += jobs.back()->remaining();
      LaneOf(*jobs.back()->caller).push_front(std::move(jobs.back()));
    }
  }

  // Puts back the jobs of a group that has been applied. Each caller that had a turn in it goes to
  // the lane that its own cost calls for. That of `yielded`, unless it is null, goes to the back.
  void EndTurn(std::vector<std::shared_ptr<Job>>& taken, const Job* yielded) {
    bool any_changed = false;
    for (const std::shared_ptr<Job>& job : taken) {
      Caller& caller = *job->caller;
      if (!caller.turn_cost) continue;
      const bool costly = *std::exchange(caller.turn_cost, std::nullopt) >= costly_from_;
      any_changed = std::exchange(caller.costly, costly) != costly || any_changed;
    }
    if (any_changed) {
      MoveStrays(usual_, costly_);
      MoveStrays(costly_, usual_);
    }
    PutBack(taken);
    if (yielded == nullptr) return;
    Lane& lane = LaneOf(*yielded->caller);
    std::stable_partition(lane.begin(), lane.end(), [&](const std::shared_ptr<Job>& job) {
      return job->caller != yielded->caller;
    });
  }

 private:
  using Lane = std::deque<std::shared_ptr<Job>>;

  Lane& LaneOf(const Caller& caller) { return caller.costly ? costly_ : usual_; }

  void TakeFrom(Lane& lane, size_t wanted, std::vector<std::shared_ptr<Job>>& taken) {
    for (size_t requests = 0; !lane.empty() && requests < wanted;) {
      std::shared_ptr<Job> job = std::move(lane.front());
      lane.pop_front();
      requests_ -= job->remaining();
      Caller& caller = *job->caller;
      if (caller.abandoned) continue;
      if (!caller.parked.empty() || caller.reply_budget.load(std::memory_order_relaxed) <= 0) {
        caller.parked.push_back(std::move(job));
      } else {
        requests += job->remaining();
        taken.push_back(std::move(job));
      }
    }
  }

  void MoveStrays(Lane& from, Lane& to) {
    const auto strays = std::stable_partition(
        from.begin(), from.end(),
        [&](const std::shared_ptr<Job>& job) { return &LaneOf(*job->caller) == &from; });
    std::move(strays, from.end(), std::back_inserter(to));
    from.erase(strays, from.end());
  }

  const size_t costly_from_;
  Lane usual_;
  Lane costly_;
  bool took_costly_ = true;
  size_t requests_ = 0;
};

}  // namespace hotledger

#endif  // ENGINE_RUNTIME_JOB_QUEUE_H_
