#include "engine/runtime/pipeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/base/cpus.h"
#include "engine/base/poll_for.h"
#include "engine/format/reply_codec.h"

namespace hotledger {
namespace {

using std::chrono_literals::operator""ms;

// From this many queued requests on, applying them beside a sync gains more than the hand-off
// costs.
constexpr size_t kOverlapRequests = 128;
constexpr size_t kLentRequests = 512;  // More would keep a sender from its sockets for too long.
constexpr size_t kLoneRequests = 8;
constexpr size_t kMaxGroupsWaiting = 64;  // They share the next sync.

// The wall clock may jump, so a deadline is never trusted for longer.
constexpr auto kLongestExpiryWait = 250ms;
constexpr auto kChoresGrace = 3000ms;

void AnswerUnknown(Answer& answer, const absl::Status& failure) {
  if (absl::IsAborted(failure)) answer.job->caller->turned_away = true;
  answer.replies.clear();
  answer.reads.clear();
  answer.awaited_seq = 0;
  AppendRefusal(
      answer.replies, Status::kOutcomeUnknown,
      fmt::format(
          fmt::runtime(absl::IsAborted(failure)
                           ? "this node has lost the lead ({}); send the same command to the leader"
                           : "the ledger has stopped ({}); once it is restarted, send the same "
                             "command again"),
          Abridged(std::string(failure.message()), 256)),
      answer.count);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Pipeline>> Pipeline::Open(std::unique_ptr<Store> store,
                                                         const Tuning& tuning, bool stand_by) {
  ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine, Engine::Open(*store, tuning));
  return std::unique_ptr<Pipeline>(
      new Pipeline(std::move(store), std::move(engine), tuning, stand_by));
}

Pipeline::Pipeline(std::unique_ptr<Store> store, std::unique_ptr<Engine> engine,
                   const Tuning& tuning, bool stand_by)
    : store_(std::move(store)),
      engine_(std::move(engine)),
      tuning_(tuning),
      hasher_(engine_->hasher()),
      next_expiry_(Clock::now()),
      standing_by_(stand_by),
      dispatcher_([this](Answer& answer) { Resolve(answer); },
                  static_cast<size_t>(std::clamp(UsableCpus() / 2, 2, 8))) {
  threads_.emplace_back([this] { RunLoop(); });
  threads_.emplace_back([this] { RunJournal(); });
  threads_.emplace_back([this] { RunChores(); });
}

Pipeline::~Pipeline() {
  Lock lock(mutex_);
  Notify();
  idle_.wait(lock, [&] { return Idle() && queue_.empty(); });
  stop_chores_at_ = Clock::now() + kChoresGrace;
  loop_wake_.notify_one();
  journal_wake_.notify_one();
  chores_wake_.notify_one();
}

void Pipeline::Enqueue(std::shared_ptr<Job> job) {
  INVARIANT(job->remaining() > 0);
  job->arrived = Clock::now();
  const Lock lock(mutex_);
  queued_requests_ += job->remaining();
  queue_.push_back(std::move(job));
}

void Pipeline::Wake() {
  const Lock lock(mutex_);
  Notify();
}

void Pipeline::Lend(const Job& job) {
  Lock lock(mutex_);
  // After a busy group more will follow, and this thread is better spent on them.
  if (Idle() && MayApply() && !was_busy_ && queue_.size() == 1 && queue_.front().get() == &job &&
      queued_requests_ <= kLoneRequests) {
    committing_ = true;  // Keeps the journal's thread from taking the group.
    Apply(lock);
    Commit(lock);
  } else if (MayApply() && !queue_.empty() && queued_requests_ <= kLentRequests) {
    Apply(lock);
  }
  Notify();
}

void Pipeline::Repay(Caller& caller, int64_t charge) {
  const int64_t before = caller.room.fetch_add(charge, std::memory_order_relaxed);
  if (before > 0 || before + charge <= 0) return;
  const Lock lock(mutex_);
  for (const auto& job : caller.parked) queued_requests_ += job->remaining();
  queue_.insert(queue_.begin(), caller.parked.begin(), caller.parked.end());
  caller.parked.clear();
  Notify();
}

void Pipeline::Abandon(Caller& caller) {
  const Lock lock(mutex_);
  caller.abandoned = true;
  caller.parked.clear();
}

void Pipeline::OnFailure(std::function<void(const absl::Status&)> stopped) {
  const Lock lock(mutex_);
  on_failure_ = std::move(stopped);
  if (on_failure_ && !failure_.ok()) on_failure_(failure_);
}

void Pipeline::OnSync(std::function<void(Clock::duration, int64_t)> synced) {
  const Lock lock(mutex_);
  on_sync_ = std::move(synced);
}

Pipeline::Gauges Pipeline::gauges() {
  const Lock lock(mutex_);
  if (engine_ != nullptr) last_size_ = engine_->size();
  return {last_size_, static_cast<int64_t>(queued_requests_), maintenance_stall_, standing_by_,
          !failure_.ok()};
}

bool Pipeline::MayApply() const {
  return !applying_ && applied_.size() < kMaxGroupsWaiting &&
         (standing_by_ || !failure_.ok() || !engine_->maintenance_behind());
}

bool Pipeline::LoopHasWork() const {
  return MayApply() &&
         (queued_requests_ >= kOverlapRequests || (next_expiry_ && *next_expiry_ <= Clock::now()));
}

bool Pipeline::JournalHasWork() const {
  if (committing_) return false;
  return !applied_.empty() ||
         (MayApply() && !queue_.empty() && queued_requests_ < kOverlapRequests);
}

bool Pipeline::Idle() const { return !applying_ && !committing_ && applied_.empty(); }

void Pipeline::Notify() {
  if (LoopHasWork()) loop_wake_.notify_one();
  if (JournalHasWork()) {
    journal_called_ = true;
    journal_wake_.notify_one();
  }
  if (Idle() || standing_by_) idle_.notify_all();
}

void Pipeline::RunLoop() {
  Lock lock(mutex_);
  while (!stop_chores_at_) {
    if (LoopHasWork()) {
      Apply(lock);
      Notify();
    } else if (!next_expiry_) {
      loop_wake_.wait(lock);
    } else {
      // One that is already due waits for a busy engine, which notifies.
      const Clock::time_point now = Clock::now();
      loop_wake_.wait_until(lock, *next_expiry_ > now ? *next_expiry_ : now + 1ms);
    }
  }
}

void Pipeline::RunJournal() {
  Lock lock(mutex_);
  while (true) {
    journal_wake_.wait(lock, [&] { return JournalHasWork() || stop_chores_at_; });
    if (stop_chores_at_) return;
    committing_ = true;
    if (applied_.empty()) Apply(lock);
    Commit(lock);
    journal_called_ = false;
    Notify();
    lock.unlock();
    PollFor(busy_poll_, [&] { return journal_called_.load(); });
    lock.lock();
  }
}

void Pipeline::RunChores() {
  Lock lock(mutex_);
  while (failure_.ok() && (!stop_chores_at_ || (chores_woken_ && Clock::now() < stop_chores_at_))) {
    if (!std::exchange(chores_woken_, false) || !aborted_.ok()) {
      if (!stop_chores_at_) chores_wake_.wait(lock);
      continue;
    }
    ++engine_users_;
    lock.unlock();
    const bool stalling = engine_->maintenance_behind();
    const Clock::time_point began = Clock::now();
    const absl::StatusOr<bool> worked = engine_->Maintain();
    lock.lock();
    --engine_users_;
    if (stalling) maintenance_stall_ += Clock::now() - began;
    if (!worked.ok()) Fail(worked.status());
    chores_woken_ = chores_woken_ || worked.value_or(false);
    Notify();
  }
}

void Pipeline::Apply(Lock& lock) {
  applying_ = true;
  TakeJobs();
  TurnAwayJobs();
  if (standing_by_) {
    next_expiry_.reset();
    applying_ = false;
    return;
  }
  ++open_groups_;
  const bool failed = !failure_.ok();
  lock.unlock();

  Group group;
  absl::Status status;
  const ClockReading now = ClockReading::Now();
  if (failed) {
    for (const std::shared_ptr<Job>& job : taken_) {
      group.answers.push_back({.job = job, .count = job->remaining(), .last = true});
      job->next = job->requests.size();
    }
  } else {
    status = engine_->Apply(taken_, now, group);
  }

  lock.lock();
  if (!status.ok()) Fail(status);
  ReturnUnfinishedJobs();
  const auto waited_for = std::exchange(next_expiry_, std::nullopt);
  if (group.next_expiry_in) {
    const Clock::time_point due =
        now.steady + std::min<Clock::duration>(*group.next_expiry_in, kLongestExpiryWait);
    next_expiry_ = waited_for > now.steady ? std::min(due, *waited_for) : due;
    if (next_expiry_ != waited_for) loop_wake_.notify_one();
  }
  if (group.entries != nullptr || !group.answers.empty()) {
    applied_.push_back(std::move(group));
  } else {
    --open_groups_;
  }
  applying_ = false;
}

void Pipeline::TakeJobs() {
  size_t requests = 0;
  while (!queue_.empty() && requests < tuning_.group_commands) {
    std::shared_ptr<Job> job = std::move(queue_.front());
    queue_.pop_front();
    queued_requests_ -= job->remaining();
    Caller& caller = *job->caller;
    if (caller.abandoned) continue;
    if (!caller.parked.empty() || caller.room.load(std::memory_order_relaxed) <= 0) {
      caller.parked.push_back(std::move(job));
    } else {
      requests += job->remaining();
      taken_.push_back(std::move(job));
    }
  }
}

void Pipeline::ReturnUnfinishedJobs() {
  for (; !taken_.empty(); taken_.pop_back()) {
    if (taken_.back()->remaining() == 0) continue;
    queued_requests_ += taken_.back()->remaining();
    queue_.push_front(std::move(taken_.back()));
  }
}

void Pipeline::Commit(Lock& lock) {
  std::vector<Group> groups = std::exchange(applied_, {});
  absl::Status status = failure_.ok() ? aborted_ : failure_;
  was_busy_ = groups.size() > 1 || (!groups.empty() && groups.front().answers.size() > 1);
  const auto applied = static_cast<size_t>(std::count_if(
      groups.begin(), groups.end(), [](const Group& group) { return !group.turned_away; }));
  Notify();
  lock.unlock();

  Seq written = 0;
  const Clock::time_point began = Clock::now();
  if (status.ok() && applied > 0) {
    written = -engine_->size().entries;
    status = engine_->Commit(groups);
    written += engine_->size().entries;
    dispatcher_.Advance(engine_->size().entries);
  }
  const Clock::duration took = Clock::now() - began;
  if (!status.ok() && applied > 0) {
    // Before any caller is marked as turned away, so that TurnAwayJobs sees both or neither.
    const Lock failing(mutex_);
    Fail(status);
  }
  for (Group& group : groups) {
    for (Answer& answer : group.answers) {
      if (!status.ok() && !group.turned_away) AnswerUnknown(answer, status);
      if (!answer.reads.empty()) ++engine_users_;
      dispatcher_.Send(std::move(answer));
    }
  }
  groups.clear();

  lock.lock();
  if (on_sync_ && written > 0) on_sync_(took, written);
  open_groups_ -= applied;
  committing_ = false;
  if (applied > 0) WakeChoresIfDue();
}

void Pipeline::WakeChoresIfDue() {
  if (!engine_->maintenance_due()) return;
  chores_woken_ = true;
  chores_wake_.notify_one();
}

void Pipeline::Resolve(Answer& answer) {
  const absl::Status status = engine_->Resolve(answer);
  if (!status.ok()) AnswerUnknown(answer, status);
  const Lock lock(mutex_);
  --engine_users_;
  if (!status.ok()) Fail(status);
  Notify();
}

void Pipeline::Fail(const absl::Status& status) {
  if (absl::IsAborted(status)) {
    aborted_ = status;
    standing_by_ = true;
    return;
  }
  if (!failure_.ok()) return;
  failure_ = status;
  if (on_failure_) on_failure_(failure_);
}

}  // namespace hotledger
