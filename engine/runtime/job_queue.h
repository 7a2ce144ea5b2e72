// The jobs that wait to be applied, and the back-pressure on callers that don't read their replies.

#ifndef ENGINE_RUNTIME_JOB_QUEUE_H_
#define ENGINE_RUNTIME_JOB_QUEUE_H_

#include <algorithm>
#include <deque>
#include <memory>
#include <vector>

#include "engine/sequencer/job.h"

namespace hotledger {

// Not thread-safe. Jobs keep their order, except that those of a caller whose reply budget is used
// up are parked, so that other callers go on, and that a costly caller is demoted.
class JobQueue {
 public:
  bool empty() const { return jobs_.empty(); }
  size_t requests() const { return requests_; }
  bool HasOnly(const Job& job) const { return jobs_.size() == 1 && jobs_.front().get() == &job; }

  void Add(std::shared_ptr<Job> job) {
    requests_ += job->remaining();
    jobs_.push_back(std::move(job));
  }

  // Moves jobs to `taken` until they hold at least `wanted` requests.
  void Take(size_t wanted, std::vector<std::shared_ptr<Job>>& taken) {
    for (size_t requests = 0; !jobs_.empty() && requests < wanted;) {
      std::shared_ptr<Job> job = std::move(jobs_.front());
      jobs_.pop_front();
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

  // Empties `jobs`, and puts those that still have requests at the front of the queue.
  template <class Jobs>
  void PutBack(Jobs& jobs) {
    for (; !jobs.empty(); jobs.pop_back()) {
      if (jobs.back()->remaining() == 0) continue;
      requests_ += jobs.back()->remaining();
      jobs_.push_front(std::move(jobs.back()));
    }
  }

  // Lets all other callers' jobs go before those of `caller`.
  void Demote(const Caller& caller) {
    std::stable_partition(jobs_.begin(), jobs_.end(), [&](const std::shared_ptr<Job>& job) {
      return job->caller.get() != &caller;
    });
  }

 private:
  std::deque<std::shared_ptr<Job>> jobs_;
  size_t requests_ = 0;
};

}  // namespace hotledger

#endif  // ENGINE_RUNTIME_JOB_QUEUE_H_
