// Runs a Scheduler on threads. It makes no decision of its own.

#ifndef ENGINE_RUNTIME_PIPELINE_H_
#define ENGINE_RUNTIME_PIPELINE_H_

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "engine/base/mutex.h"
#include "engine/runtime/scheduler.h"

namespace hotledger {

// Thread-safe. Jobs take effect in the order in which they are queued, except that a caller
// whose reply budget is used up waits. After storage has failed, every answer is `outcome_unknown`.
class Pipeline {
 public:
  using Clock = std::chrono::steady_clock;

  // With `replication`, which must outlive it, the pipeline is a cluster's node and starts by
  // standing by.
  // `known_time` is the time now, where that is better known than from the wall clock.
  static absl::StatusOr<std::unique_ptr<Pipeline>> Open(
      std::unique_ptr<Store> store, const Tuning& tuning, Replication* replication = nullptr,
      std::optional<Time> known_time = std::nullopt);

  // Answers all that is queued, and gives maintenance a few seconds to shorten the next start.
  ~Pipeline();

  const Hasher& hasher() const { return hasher_; }

  // A job must have a request. Nothing is sure to happen to it until Wake or Lend is called.
  void Enqueue(std::shared_ptr<Job> job);
  void Wake();

  // Like Wake, but lends the calling thread: see Scheduler::NextForSender.
  void Lend(const Job& job);

  // Has the committer poll for this long after each commit: see PollFor.
  void BusyPoll(std::chrono::microseconds time) { busy_poll_ = time; }

  // Returns to a caller's reply budget the `charge` of answers that it has read.
  void Repay(Caller& caller, int64_t charge);

  // Drops the commands of a caller that has gone, unless they are already being applied.
  void Abandon(Caller& caller);

  // Calls `stopped`, once, when storage has failed.
  void OnFailure(std::function<void(const absl::Status&)> stopped);

  // Calls `synced` after each commit that wrote. It must be quick, and must not call the pipeline.
  void OnSync(std::function<void(Clock::duration took, int64_t entries)> synced);

  EngineGauges gauges();

  // The remaining methods are for a node of a cluster, and only one thread may call them. See the
  // Scheduler's methods of the same names.

  void PointTo(std::string leader);
  void WitnessTime(Time time);
  void NoteCaughtUp(Clock::time_point when);
  void Lead();

  // Returns once all that was applied is answered.
  void StandBy();

  // After StandBy: if the lead was lost during a commit, recovers from the store.
  absl::Status ForgetUncommitted();

  // After ForgetUncommitted: adds the leader's blocks. `records` may be empty.
  absl::Status Follow(std::string_view records);
  JournalHead head();

 private:
  // Where the threads of one kind of runner sleep.
  struct Sleepers {
    std::condition_variable wake;
    Instant until = Instant::max();  // When one of them will wake by itself.
  };

  Pipeline(std::unique_ptr<Store> store, std::unique_ptr<Engine> engine, const Tuning& tuning,
           Replication* replication, std::optional<Time> known_time);

  void Work(TaskRunner runner);

  // Runs `task` and those that follow it. The lock is released while each runs.
  void Run(std::optional<Task> task, MutexLock& lock) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Between these two, a standby runs no read, so its books or its role may change.
  void PauseReads(MutexLock& lock) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ResumeReads() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Wakes whoever a change of the scheduler's state concerns.
  void Notify() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::unique_ptr<Store> store_;
  const Hasher hasher_;
  std::atomic<std::chrono::microseconds> busy_poll_{};
  std::atomic<bool> committer_ready_ = false;  // What the committer polls.

  Mutex mutex_;
  Scheduler scheduler_ ABSL_GUARDED_BY(mutex_);
  std::array<Sleepers, kTaskRunners.size()> sleepers_ ABSL_GUARDED_BY(mutex_);
  std::condition_variable changed_;  // Wakes threads that wait in a method, such as StandBy.
  std::function<void(const absl::Status&)> on_failure_ ABSL_GUARDED_BY(mutex_);
  std::function<void(Clock::duration, int64_t)> on_sync_ ABSL_GUARDED_BY(mutex_);

  std::vector<std::jthread> threads_;
};

}  // namespace hotledger

#endif  // ENGINE_RUNTIME_PIPELINE_H_
