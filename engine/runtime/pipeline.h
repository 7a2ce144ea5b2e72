// Runs an Engine on threads: one group is applied while the one before it is synced.
//
// There is no timer: a group is what arrived during the last sync. Waking a thread costs more than
// applying a few commands, so small groups are applied by their sender or by the journal's thread,
// and a lone request is run from start to end by its sender.

#ifndef ENGINE_RUNTIME_PIPELINE_H_
#define ENGINE_RUNTIME_PIPELINE_H_

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "engine/engine.h"
#include "engine/runtime/reply_dispatcher.h"

namespace hotledger {

// For any thread. Jobs take effect in the order in which they are queued, but for those of a caller
// without room. After a failure, everything that is unanswered or comes later is kOutcomeUnknown.
class Pipeline {
 public:
  using Clock = std::chrono::steady_clock;

  struct Gauges {
    LedgerSize size;
    int64_t queued = 0;                   // Commands that wait for the sequencer.
    Clock::duration maintenance_stall{};  // How long, in all, commands were held back for chores.
    bool standing_by = false;
    bool failed = false;
  };

  static absl::StatusOr<std::unique_ptr<Pipeline>> Open(std::unique_ptr<Store> store,
                                                        const Tuning& tuning,
                                                        bool stand_by = false);

  // Answers all that is queued, and finishes the chores that are due if that is quick.
  ~Pipeline();

  const Hasher& hasher() const { return hasher_; }

  // Nothing is sure to happen to a job until Wake or Lend is called. It needs a request.
  void Enqueue(std::shared_ptr<Job> job);
  void Wake();

  // Like Wake, but applies what is queued on this thread if that is little. If `job` is small and
  // all there is, it also commits and delivers it here.
  void Lend(const Job& job);

  // Has the journal's thread poll for this long after each commit: see PollFor.
  void BusyPoll(std::chrono::microseconds time) { busy_poll_ = time; }

  // Gives a caller back the `charge` of answers that it no longer holds.
  void Repay(Caller& caller, int64_t charge);

  // Drops the commands of a caller that has gone, unless their turn has come.
  void Abandon(Caller& caller);

  // Calls `stopped`, once, when storage has failed.
  void OnFailure(std::function<void(const absl::Status&)> stopped);

  // Calls `synced` after each commit that wrote. It must be quick, and not call the pipeline.
  void OnSync(std::function<void(Clock::duration took, int64_t entries)> synced);

  Gauges gauges();

  // The rest is for one thread of a cluster's node. A pipeline that stands by answers kNotLeader
  // and writes no expiry. It does so by itself once the store gives kAborted.

  void PointTo(std::string leader);
  void Lead();

  // Returns once all that was applied is answered.
  void StandBy();

  // After StandBy: if a commit was aborted, recovers from the store.
  absl::Status ForgetUncommitted();

  // After that: see Engine::Follow. `records` may be empty.
  absl::Status Follow(std::string_view records);
  JournalHead head() const { return engine_->head(); }

 private:
  using Lock = std::unique_lock<std::mutex>;

  Pipeline(std::unique_ptr<Store> store, std::unique_ptr<Engine> engine, const Tuning& tuning,
           bool stand_by);

  bool MayApply() const;
  bool LoopHasWork() const;
  bool JournalHasWork() const;
  bool Idle() const;
  void Notify();

  void RunLoop();
  void RunJournal();
  void RunChores();

  // These let go of the lock while they work.
  void Apply(Lock& lock);
  void Commit(Lock& lock);

  void TakeJobs();
  void TurnAwayJobs();
  void WakeChoresIfDue();
  void ReturnUnfinishedJobs();
  void Resolve(Answer& answer);
  void Fail(const absl::Status& status);

  std::unique_ptr<Store> store_;
  std::unique_ptr<Engine> engine_;  // Null while it is recovered again.
  const Tuning tuning_;
  const Hasher hasher_;

  std::mutex mutex_;
  std::condition_variable loop_wake_;
  std::condition_variable journal_wake_;
  std::condition_variable chores_wake_;
  std::condition_variable idle_;

  std::atomic<std::chrono::microseconds> busy_poll_{};
  std::atomic<bool> journal_called_ = false;

  std::deque<std::shared_ptr<Job>> queue_;
  size_t queued_requests_ = 0;
  std::vector<std::shared_ptr<Job>> taken_;  // Belongs to whoever is applying.
  std::vector<Group> applied_;               // Waiting for the journal.
  std::optional<Clock::time_point> next_expiry_;
  bool applying_ = false;
  bool committing_ = false;
  bool was_busy_ = false;  // The last commit was of more than one job.
  bool chores_woken_ = true;
  std::optional<Clock::time_point> stop_chores_at_;  // Set when stopping.
  absl::Status failure_;
  absl::Status aborted_;  // The engine then holds entries that may never be committed.
  bool standing_by_;
  std::string leader_;
  LedgerSize last_size_;
  size_t open_groups_ = 0;                // Being applied, or not yet answered.
  std::atomic<size_t> engine_users_ = 0;  // Slow reads and chores.
  std::function<void(const absl::Status&)> on_failure_;
  std::function<void(Clock::duration, int64_t)> on_sync_;
  Clock::duration maintenance_stall_{};

  ReplyDispatcher dispatcher_;
  std::vector<std::jthread> threads_;
};

}  // namespace hotledger

#endif  // ENGINE_RUNTIME_PIPELINE_H_
