// Decides what the engine does next. It is a state machine with no thread, lock or clock: Pipeline
// drives it from real threads, and the simulator drives it in random orders.
//
// A runner asks for a task with Next, runs it, and reports back with Finish, which may give it the
// task that follows:
//
//   apply -> commit -> deliver      read -> deliver      copy -> post      maintain      recover
//
// One group is applied while the one before it is committed. A group is whatever arrived
// during the last sync, and in a cluster during a CommitDelay. Waking a thread costs more than
// applying a few commands, so a small group is applied by its sender or by the committer, and a
// lone request is applied and committed on its sender's thread.

#ifndef ENGINE_RUNTIME_SCHEDULER_H_
#define ENGINE_RUNTIME_SCHEDULER_H_

#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/runtime/commit_delay.h"
#include "engine/runtime/job_queue.h"
#include "engine/runtime/ledger_clock.h"
#include "engine/runtime/reply_dispatcher.h"
#include "engine/runtime/standby_gate.h"
#include "engine/runtime/tasks.h"

namespace hotledger {

// The kinds of thread that ask for tasks.
enum class TaskRunner : uint8_t {
  kApplier,
  kCommitter,
  kMaintainer,
  kReader,
  kLongReader,
  kArchiveReader
};
inline constexpr std::array kTaskRunners = {TaskRunner::kApplier,    TaskRunner::kCommitter,
                                            TaskRunner::kMaintainer, TaskRunner::kReader,
                                            TaskRunner::kLongReader, TaskRunner::kArchiveReader};

struct EngineGauges {
  LedgerSize size;
  int64_t queued = 0;                     // Commands that wait to be applied.
  Instant::duration maintenance_stall{};  // How long, in all, commands have waited for maintenance.
  bool standing_by = false;
  bool failed = false;
  Time time{};                  // The ledger's time.
  Time::duration clock_skew{};  // How far the wall clock is ahead of that, or 0 if they agree.
  bool test_clock = false;
  HistoryGauges history{};
};

// Not thread-safe.
class Scheduler {
 public:
  enum class Mode : uint8_t {
    kLeading,     // Also the mode of a ledger that runs alone.
    kStandingBy,  // Commands get `not_leader`, except reads that allow a standby. Nothing expires.
    kDeposed,     // All get `not_leader`, as the engine holds entries that may never be committed.
    kFailed,      // Storage has failed, and every answer is `outcome_unknown`.
  };

  // `engine` was opened on `store` and `replication`, which must outlive the scheduler. It starts
  // by standing by if `replication` is not null.
  Scheduler(std::unique_ptr<Engine> engine, Store& store, Replication* replication,
            const Tuning& tuning, const ClockReading& now);

  Mode mode() const { return mode_; }
  absl::Status failure() const { return mode_ == Mode::kFailed ? cause_ : absl::OkStatus(); }
  EngineGauges Gauges(const ClockReading& now);

  void Enqueue(std::shared_ptr<Job> job) {
    delay_.NoteArrival(job->remaining());
    queue_.Add(std::move(job));
  }
  // Queues a caller's parked jobs again, once it has reply budget.
  void Unpark(Caller& caller) { queue_.PutBack(caller.parked); }
  bool has_costly_jobs() const { return queue_.has_costly(); }

  // When Next will have a task, if nothing else happens: Instant::min() for now, and Instant::max()
  // for never.
  Instant ReadyAt(TaskRunner runner) const;
  std::optional<Task> Next(TaskRunner runner, const ClockReading& now);
  // Offers a task to the thread that has just enqueued `job`, which saves waking another thread.
  std::optional<Task> NextForSender(const Job& job, const ClockReading& now);
  // Takes a task that has run. The result, if any, must run next, on the same runner.
  std::optional<Task> Finish(Task&& task, const ClockReading& now);

  // To close, wait until it is `drained`, call Close, and run tasks until it is `closed`.
  bool drained() const { return queue_.empty() && standby_.empty() && IsIdle(); }
  void Close(const ClockReading& now);
  bool closed() const;

  // The remaining methods are for a node of a cluster, and only one runner may call them. To stop
  // leading, the runner calls StandBy and waits until all is `settled`. If the mode is then
  // kDeposed, it waits until it `may_recover`.
  void Lead(const ClockReading& now);
  void StandBy();
  bool settled() const { return unanswered_groups_ == 0; }
  bool may_recover() const { return settled() && dispatcher_.empty() && !maintaining_; }
  Task Recover();

  // Following the leader, while the node is a standby. `records` are blocks that follow `head`, and
  // must outlive the task.
  bool may_follow() const { return mode_ == Mode::kFailed || !engine_->maintenance_behind(); }
  Task Follow(std::string_view records) { return CopyTask{engine_.get(), records}; }
  JournalHead head() const { return engine_->head(); }
  void PointTo(std::string leader) { leader_ = std::move(leader); }
  void WitnessTime(Time time, const ClockReading& now) { clock_.Witness(time, now); }

  // A standby answers reads once it is told that it has caught up. From then on, Follow and Lead
  // need its reads to be paused, and all to be `settled`.
  void NoteCaughtUp(Instant when);
  void PauseReads(bool paused);

 private:
  bool MayWait() const { return (mode_ == Mode::kLeading || standby_.open()) && !close_by_; }
  bool MayApply() const;
  bool WorthHandingOff() const;
  bool CommitterMayApply() const;
  bool IsIdle() const { return !applying_ && !committing_ && !HasUncommitted(); }
  bool HasUncommitted() const { return uncommitted_.groups > 0 || !uncommitted_.answers.empty(); }

  std::optional<Task> StartApply(const ClockReading& now, bool then_commit);
  std::optional<Task> StartCommit(Instant now);
  void TurnAwayJobs();
  void KeepStandbyReads(Instant now);
  void TurnAway(const std::shared_ptr<Job>& job, std::string_view why = {});
  void ScheduleExpiry(const Group& group, Instant now);
  void AddToCommit(Group& group);
  void WakeMaintenanceIfDue();
  void Enter(Mode mode, absl::Status cause = absl::OkStatus());
  void Fail(const absl::Status& status);

  std::optional<Task> After(ApplyTask& task, const ClockReading& now);
  std::optional<Task> After(CommitTask& task, const ClockReading& now);
  std::optional<Task> After(ReadTask& task, const ClockReading& now);
  std::optional<Task> After(DeliverTask& task, const ClockReading& now);
  std::optional<Task> After(MaintainTask& task, const ClockReading& now);
  std::optional<Task> After(CopyTask& task, const ClockReading& now);
  std::optional<Task> After(PostTask& task, const ClockReading& now);
  std::optional<Task> After(RecoverTask& task, const ClockReading& now);

  Store& store_;
  Replication* const replication_;
  const Tuning tuning_;
  std::unique_ptr<Engine> engine_;  // Null while a RecoverTask runs.
  LedgerSize last_size_;
  LedgerClock clock_;

  Mode mode_;
  absl::Status cause_;  // The error that led to kDeposed or kFailed.
  std::string leader_;
  std::optional<Instant> close_by_;

  // Applying.
  JobQueue queue_{tuning_};
  bool applying_ = false;
  std::vector<std::shared_ptr<Job>> taken_;  // The jobs of the ApplyTask that is running.
  Instant next_expiry_ = Instant::max();
  int64_t term_ = 0;  // Rises whenever the node stops leading.
  StandbyGate standby_;

  // Committing, which includes the delivery after it.
  CommitTask uncommitted_;
  bool committing_ = false;
  bool was_busy_ = false;  // The last commit was of more than one job.
  CommitDelay delay_;
  size_t unanswered_groups_ = 0;
  ReplyDispatcher dispatcher_;
  // Long reads, and those that need the archive, have threads of their own, so that they hold up no
  // short read.
  std::deque<Answer> long_reads_;
  std::deque<Answer> archive_reads_;

  // Maintaining.
  bool maintenance_wanted_ = true;
  bool maintaining_ = false;
  Instant next_pruning_ = Instant::min();
  Instant::duration maintenance_stall_{};
};

}  // namespace hotledger

#endif  // ENGINE_RUNTIME_SCHEDULER_H_
