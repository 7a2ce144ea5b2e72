#include "engine/runtime/pipeline.h"

#include <algorithm>
#include <utility>

#include "engine/base/cpus.h"
#include "engine/base/give_way.h"
#include "engine/base/poller.h"

namespace hotledger {

absl::StatusOr<std::unique_ptr<Pipeline>> Pipeline::Open(std::unique_ptr<Store> store,
                                                         const Tuning& tuning,
                                                         Replication* replication,
                                                         std::optional<Time> known_time) {
  ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine, Engine::Open(*store, tuning, replication));
  return std::unique_ptr<Pipeline>(
      new Pipeline(std::move(store), std::move(engine), tuning, replication, known_time));
}

Pipeline::Pipeline(std::unique_ptr<Store> store, std::unique_ptr<Engine> engine,
                   const Tuning& tuning, Replication* replication, std::optional<Time> known_time)
    : store_(std::move(store)),
      hasher_(engine->hasher()),
      scheduler_(std::move(engine), *store_, replication, tuning, ClockReading::Now()) {
  // A time that the ledger has already passed was overruled by a `set_clock`.
  if (known_time >= scheduler_.head().time - kClockTolerance)
    scheduler_.WitnessTime(*known_time, ClockReading::Now());
  const int readers = std::clamp(UsableCpus() / 2, 2, 8);
  for (const TaskRunner runner : kTaskRunners) {
    const int archive_readers = store_->history().archive() != nullptr ? 4 : 0;
    const int count = runner == TaskRunner::kReader          ? readers
                      : runner == TaskRunner::kLongReader    ? std::max(readers / 2, 2)
                      : runner == TaskRunner::kArchiveReader ? archive_readers
                                                             : 1;
    for (int i = 0; i < count; ++i) {
      threads_.emplace_back([this, runner] { Work(runner); });
    }
  }
}

Pipeline::~Pipeline() {
  MutexLock lock(mutex_);
  Notify();
  while (!scheduler_.drained()) changed_.wait(lock);
  scheduler_.Close(ClockReading::Now());
  Notify();
}

void Pipeline::Work(TaskRunner runner) {
  MutexLock lock(mutex_);
  Sleepers& sleepers = sleepers_[static_cast<size_t>(runner)];
  for (Poller poller; !scheduler_.closed();) {
    const Instant ready_at = scheduler_.ReadyAt(runner);
    if (ready_at != Instant::min() && ready_at > Clock::now()) {
      sleepers.until = ready_at;
      sleepers.wake.wait_until(lock, ready_at);
      sleepers.until = Instant::max();
      continue;
    }
    Run(scheduler_.Next(runner, ClockReading::Now()), lock);
    if (runner == TaskRunner::kMaintainer ||
        (runner == TaskRunner::kApplier && scheduler_.has_costly_jobs())) {
      lock.Unlock();
      GiveWay();
      lock.Lock();
    }
    if (runner != TaskRunner::kCommitter || committer_ready_) continue;
    lock.Unlock();
    poller.Poll(busy_poll_, [&] { return committer_ready_.load(); });
    lock.Lock();
  }
}

void Pipeline::Run(std::optional<Task> task, MutexLock& lock) {
  for (Notify(); task; Notify()) {
    const Instant began = Clock::now();
    lock.unlock();
    RunTask(*task);
    lock.lock();
    const ClockReading now = ClockReading::Now();
    const CommitTask* const commit = std::get_if<CommitTask>(&*task);
    if (on_sync_ && commit != nullptr && commit->status.ok() && !commit->segments.empty()) {
      on_sync_(now.steady - began,
               commit->segments.back()->last_seq - commit->segments.front()->first_seq() + 1);
    }
    task = scheduler_.Finish(*std::move(task), now);
  }
}

void Pipeline::Notify() {
  const bool closed = scheduler_.closed();
  for (const TaskRunner runner : kTaskRunners) {
    Sleepers& sleepers = sleepers_[static_cast<size_t>(runner)];
    const Instant ready_at = scheduler_.ReadyAt(runner);
    if (runner == TaskRunner::kCommitter) committer_ready_ = ready_at == Instant::min();
    if (closed) {
      sleepers.wake.notify_all();
    } else if (ready_at < sleepers.until) {
      sleepers.wake.notify_one();
    }
  }
  changed_.notify_all();
  if (on_failure_ && scheduler_.mode() == Scheduler::Mode::kFailed) {
    std::exchange(on_failure_, nullptr)(scheduler_.failure());
  }
}

void Pipeline::Enqueue(std::shared_ptr<Job> job) {
  INVARIANT(job->remaining() > 0);
  job->arrived = Clock::now();
  const MutexLock lock(mutex_);
  scheduler_.Enqueue(std::move(job));
}

void Pipeline::Wake() {
  const MutexLock lock(mutex_);
  Notify();
}

void Pipeline::Lend(const Job& job) {
  MutexLock lock(mutex_);
  Run(scheduler_.NextForSender(job, ClockReading::Now()), lock);
}

void Pipeline::Repay(Caller& caller, int64_t charge) {
  const int64_t before = caller.reply_budget.fetch_add(charge, std::memory_order_relaxed);
  if (before > 0 || before + charge <= 0) return;
  const MutexLock lock(mutex_);
  scheduler_.Unpark(caller);
  Notify();
}

void Pipeline::Abandon(Caller& caller) {
  const MutexLock lock(mutex_);
  caller.abandoned = true;
  caller.parked.clear();
}

void Pipeline::OnFailure(std::function<void(const absl::Status&)> stopped) {
  const MutexLock lock(mutex_);
  on_failure_ = std::move(stopped);
  Notify();
}

void Pipeline::OnSync(std::function<void(Clock::duration, int64_t)> synced) {
  const MutexLock lock(mutex_);
  on_sync_ = std::move(synced);
}

EngineGauges Pipeline::gauges() {
  const MutexLock lock(mutex_);
  return scheduler_.Gauges(ClockReading::Now());
}

void Pipeline::PointTo(std::string leader) {
  const MutexLock lock(mutex_);
  scheduler_.PointTo(std::move(leader));
}

void Pipeline::WitnessTime(Time time) {
  const MutexLock lock(mutex_);
  scheduler_.WitnessTime(time, ClockReading::Now());
}

void Pipeline::NoteCaughtUp(Clock::time_point when) {
  const MutexLock lock(mutex_);
  scheduler_.NoteCaughtUp(when);
  Notify();
}

void Pipeline::PauseReads(MutexLock& lock) {
  scheduler_.PauseReads(true);
  while (!scheduler_.settled()) changed_.wait(lock);
}

void Pipeline::ResumeReads() {
  scheduler_.PauseReads(false);
  Notify();
}

void Pipeline::Lead() {
  MutexLock lock(mutex_);
  PauseReads(lock);
  scheduler_.Lead(ClockReading::Now());
  ResumeReads();
}

void Pipeline::StandBy() {
  MutexLock lock(mutex_);
  scheduler_.StandBy();
  Notify();
  while (!scheduler_.settled()) changed_.wait(lock);
}

absl::Status Pipeline::ForgetUncommitted() {
  MutexLock lock(mutex_);
  while (scheduler_.mode() == Scheduler::Mode::kDeposed) {
    if (scheduler_.may_recover()) {
      Run(scheduler_.Recover(), lock);
    } else {
      changed_.wait(lock);
    }
  }
  return scheduler_.failure();
}

absl::Status Pipeline::Follow(std::string_view records) {
  MutexLock lock(mutex_);
  while (!scheduler_.may_follow()) changed_.wait(lock);
  if (records.empty()) return scheduler_.failure();
  PauseReads(lock);
  if (scheduler_.failure().ok()) Run(scheduler_.Follow(records), lock);
  ResumeReads();
  return scheduler_.failure();
}

JournalHead Pipeline::head() {
  const MutexLock lock(mutex_);
  return scheduler_.head();
}

}  // namespace hotledger
