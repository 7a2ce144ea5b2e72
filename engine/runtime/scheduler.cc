#include "engine/runtime/scheduler.h"

#include <fmt/core.h>
#include <algorithm>
#include <iterator>
#include <utility>

#include "engine/format/reply_codec.h"

namespace hotledger {
namespace {

// With at least this many requests queued, applying them on the applier thread during a sync gains
// more than the hand-off between threads costs.
constexpr size_t kOverlapRequests = 128;
// The most requests that a sender's thread applies. More would keep it from its sockets for too
// long.
constexpr size_t kSenderRequests = 512;
constexpr size_t kLoneRequests = 8;
constexpr size_t kMaxUncommittedGroups = 64;  // They share the next sync.
constexpr int64_t kLongReadRows = 500;

// The ledger's time may step forward, so a deadline is looked at again this often.
constexpr std::chrono::milliseconds kLongestExpiryWait{250};
constexpr std::chrono::seconds kClosingMaintenance{3};
constexpr std::chrono::milliseconds kPruningInterval{250};

Instant NowOrNever(bool now) { return now ? Instant::min() : Instant::max(); }

Answer TakeFirst(std::deque<Answer>& answers) {
  Answer first = std::move(answers.front());
  answers.pop_front();
  return first;
}

size_t RequestsOf(const std::vector<Answer>& answers) {
  size_t requests = 0;
  for (const Answer& answer : answers) requests += answer.count;
  return requests;
}

void AnswerUnknown(Answer& answer, const absl::Status& failure) {
  const std::string cause(Abridged(std::string(failure.message()), 256));
  if (IsLostLead(failure)) answer.job->caller->turned_away = true;
  answer.replies.clear();
  answer.reads.clear();
  answer.awaited_seq = 0;
  AppendRefusal(
      answer.replies, Status::kOutcomeUnknown,
      IsLostLead(failure)
          ? fmt::format("this node has lost the lead ({}); send the same command to the leader",
                        cause)
          : fmt::format(
                "the ledger has stopped ({}); once it is restarted, send the same command again",
                cause),
      answer.count);
}

}  // namespace

Scheduler::Scheduler(std::unique_ptr<Engine> engine, Store& store, Replication* replication,
                     const Tuning& tuning, const ClockReading& now)
    : store_(store),
      replication_(replication),
      tuning_(tuning),
      engine_(std::move(engine)),
      clock_(engine_->head().time, now),
      mode_(Mode::kStandingBy),
      dispatcher_(engine_->head().seq) {
  replication == nullptr ? Lead(now) : store.history().SetLeading(false);
}

EngineGauges Scheduler::Gauges(const ClockReading& now) {
  if (engine_ != nullptr) last_size_ = engine_->size();
  const bool test_clock = store_.identity().test_clock.has_value();
  const Time time = test_clock ? last_size_.last_time : clock_.Advance(now);
  const bool skewed = !test_clock && std::chrono::abs(now.wall - time) > kClockTolerance;
  return {.size = last_size_,
          .queued = static_cast<int64_t>(queue_.requests()),
          .maintenance_stall = maintenance_stall_,
          .standing_by = mode_ == Mode::kStandingBy || mode_ == Mode::kDeposed,
          .failed = mode_ == Mode::kFailed,
          .time = time,
          .clock_skew = skewed ? now.wall - time : Time::duration(),
          .test_clock = test_clock,
          .history = store_.history().gauges(now.steady)};
}

bool Scheduler::MayApply() const {
  return !applying_ && !close_by_ && uncommitted_.groups < kMaxUncommittedGroups &&
         (mode_ != Mode::kLeading || !engine_->maintenance_behind());
}

bool Scheduler::WorthHandingOff() const {
  return queue_.requests() >= kOverlapRequests || queue_.has_costly();
}

bool Scheduler::CommitterMayApply() const {
  return MayApply() && !queue_.empty() && !WorthHandingOff();
}

Instant Scheduler::ReadyAt(TaskRunner runner) const {
  switch (runner) {
    case TaskRunner::kApplier:
      if (!MayApply()) return Instant::max();
      if (WorthHandingOff()) return Instant::min();
      // Expiries run only one group ahead of the sync, or a command would wait for them all.
      return uncommitted_.groups == 0 ? std::min(next_expiry_, standby_.next_deadline())
                                      : Instant::max();
    case TaskRunner::kCommitter:
      if (committing_ || !(HasUncommitted() || CommitterMayApply())) return Instant::max();
      return delay_.gathered() && !applying_ && (queue_.empty() || CommitterMayApply())
                 ? Instant::min()
                 : delay_.until();
    case TaskRunner::kMaintainer:
      if (maintaining_ || !cause_.ok()) return Instant::max();
      // While commands wait for maintenance, no commit comes to wake it, so it must start by
      // itself. That happens when space is freed on a full disk.
      if (maintenance_wanted_ ||
          (mode_ == Mode::kLeading && settled() && !close_by_ && engine_->maintenance_behind()))
        return Instant::min();
      return engine_->prunes() && !close_by_ ? next_pruning_ : Instant::max();
    case TaskRunner::kLongReader:
      return NowOrNever(!long_reads_.empty());
    case TaskRunner::kArchiveReader:
      return NowOrNever(!archive_reads_.empty());
    case TaskRunner::kReader:
      break;
  }
  return dispatcher_.ReadyAt();
}

std::optional<Task> Scheduler::Next(TaskRunner runner, const ClockReading& now) {
  if (ReadyAt(runner) > now.steady) return std::nullopt;
  switch (runner) {
    case TaskRunner::kApplier:
      return StartApply(now, /*then_commit=*/false);
    case TaskRunner::kCommitter:
      // The requests that a commit has waited for must be in it.
      return HasUncommitted() && !(now.steady < delay_.until() && CommitterMayApply())
                 ? StartCommit(now.steady)
                 : StartApply(now, /*then_commit=*/true);
    case TaskRunner::kMaintainer:
      maintenance_wanted_ = false;
      maintaining_ = true;
      return MaintainTask{engine_.get(),
                          engine_->maintenance_behind() ? std::optional(now.steady) : std::nullopt};
    case TaskRunner::kLongReader:
      return ReadTask{engine_.get(), TakeFirst(long_reads_)};
    case TaskRunner::kArchiveReader:
      return ReadTask{engine_.get(), TakeFirst(archive_reads_), /*may_use_archive=*/true};
    case TaskRunner::kReader:
      break;
  }
  dispatcher_.EndWaits(now.steady);
  Answer answer = dispatcher_.Take();
  if (now.steady >= answer.wait_until) answer.waits_for_match = false;
  if (answer.read_rows < kLongReadRows) return ReadTask{engine_.get(), std::move(answer)};
  long_reads_.push_back(std::move(answer));
  return std::nullopt;
}

std::optional<Task> Scheduler::NextForSender(const Job& job, const ClockReading& now) {
  if (!MayApply() || queue_.empty() || queue_.requests() > kSenderRequests || queue_.has_costly())
    return std::nullopt;
  // The sender also commits only if its job is alone. After a commit of several jobs, more are
  // likely to arrive, and the sender's thread is better spent receiving them. A cluster's commit
  // may take seconds, in which the sender could serve none of its other connections.
  const bool lone = IsIdle() && !was_busy_ && queue_.HasOnly(job) &&
                    queue_.requests() <= kLoneRequests && replication_ == nullptr;
  return StartApply(now, /*then_commit=*/lone);
}

std::optional<Task> Scheduler::Finish(Task&& task, const ClockReading& now) {
  return std::visit([&](auto& one) { return After(one, now); }, task);
}

std::optional<Task> Scheduler::StartApply(const ClockReading& now, bool then_commit) {
  if (now.steady >= standby_.next_deadline()) standby_.Requeue(queue_);
  queue_.Take(tuning_.group_commands, taken_);
  const bool standing_by = mode_ == Mode::kStandingBy;
  standing_by ? KeepStandbyReads(now.steady) : TurnAwayJobs();
  if (mode_ != Mode::kLeading && taken_.empty())
    return then_commit ? StartCommit(now.steady) : std::nullopt;
  applying_ = true;
  committing_ = committing_ || then_commit;
  ++unanswered_groups_;
  // A standby's present is a time up to which it is sure to have every entry, or that of its last.
  const Time time = clock_.Advance(now) - (standing_by ? 2 * kLongestStandbyLag : Time::duration());
  return ApplyTask{engine_.get(), taken_, time, now, then_commit, standing_by};
}

// Answers the jobs that can't run, because this node has failed or doesn't lead.
void Scheduler::TurnAwayJobs() {
  std::erase_if(taken_, [&](const std::shared_ptr<Job>& job) {
    if (job->owed_reply.empty()) job->term = term_;
    if (mode_ == Mode::kLeading && !job->caller->turned_away && job->term == term_) return false;
    TurnAway(job);
    return true;
  });
}

// Leaves in `taken_` the jobs that this standby can run now. Once it has one, it puts back the
// first that it can't run and all after that, so that no answer overtakes another.
void Scheduler::KeepStandbyReads(Instant now) {
  std::vector<std::shared_ptr<Job>> later;
  std::vector<std::shared_ptr<Job>> jobs = std::exchange(taken_, {});
  for (std::shared_ptr<Job>& job : jobs) {
    const bool reads = job->allows_standby && !job->writes && !job->caller->turned_away;
    const Seq seq = dispatcher_.visible_seq();
    if (!taken_.empty()) {
      const bool runs =
          later.empty() && reads && job->needed_seq <= seq && job->caller->parked.empty();
      (runs ? taken_ : later).push_back(std::move(job));
    } else if (!job->caller->parked.empty()) {
      job->caller->parked.push_back(std::move(job));
    } else if (!reads) {
      TurnAway(job);
    } else if (const auto verdict = standby_.Judge(job, seq, now);
               verdict == StandbyGate::Verdict::kRun) {
      taken_.push_back(std::move(job));
    } else if (verdict == StandbyGate::Verdict::kTooFarBehind) {
      TurnAway(job, job->needed_seq > seq
                        ? fmt::format("the read needs entry {}, but this standby has only {}, and ",
                                      job->needed_seq, seq)
                        : "this standby is behind, or out of touch with the cluster, and ");
    }
  }
  queue_.PutBack(later);
}

// A caller that was told `not_leader` is refused from then on, so that none of its commands runs
// without those before it. `why` goes before the usual message.
void Scheduler::TurnAway(const std::shared_ptr<Job>& job, std::string_view why) {
  Answer& answer = uncommitted_.answers.emplace_back(
      Answer{.job = job, .count = job->remaining(), .last = true, .never_applied = true});
  if (mode_ == Mode::kFailed) return AnswerUnknown(answer, cause_);
  if (!job->owed_reply.empty())
    return AnswerUnknown(answer, LostLead("before all that fell due had expired"));
  job->caller->turned_away = true;
  Reply refusal = NotLeader(leader_);
  refusal.message.insert(0, why);
  AppendReply(answer.replies, refusal, answer.count);
}

void Scheduler::NoteCaughtUp(Instant when) {
  if (mode_ != Mode::kStandingBy) return;
  standby_.NoteCaughtUp(when);
  standby_.Requeue(queue_);
}

void Scheduler::PauseReads(bool paused) {
  standby_.Pause(paused);
  if (!paused) standby_.Requeue(queue_);
}

std::optional<Task> Scheduler::After(ApplyTask& task, const ClockReading& now) {
  Group& group = task.group;
  applying_ = false;
  queue_.EndTurn(taken_, group.yielded.get());
  if (!task.status.ok()) Fail(task.status);
  if (group.clock_set_to) clock_.Set(*group.clock_set_to, task.clocks);
  if (mode_ == Mode::kLeading) ScheduleExpiry(group, task.clocks.steady);

  AddToCommit(group);
  return task.then_commit ? StartCommit(now.steady) : std::nullopt;
}

void Scheduler::ScheduleExpiry(const Group& group, Instant now) {
  const Instant planned = std::exchange(next_expiry_, Instant::max());
  if (!group.next_expiry_in) return;
  next_expiry_ = now + std::min<Time::duration>(*group.next_expiry_in, kLongestExpiryWait);
  // Keeping an earlier plan spares the applier a wake-up for each group.
  if (planned > now) next_expiry_ = std::min(next_expiry_, planned);
}

// The group is already counted as unanswered.
void Scheduler::AddToCommit(Group& group) {
  if (group.entries == nullptr && group.answers.empty()) {
    --unanswered_groups_;
    return;
  }
  ++uncommitted_.groups;
  if (group.entries != nullptr) uncommitted_.segments.push_back(std::move(group.entries));
  if (uncommitted_.answers.empty()) {
    uncommitted_.answers = std::move(group.answers);
  } else {
    std::move(group.answers.begin(), group.answers.end(), std::back_inserter(uncommitted_.answers));
  }
}

std::optional<Task> Scheduler::StartCommit(Instant now) {
  committing_ = HasUncommitted();
  if (!committing_) return std::nullopt;
  delay_.BeforeCommit(now);
  CommitTask task = std::exchange(uncommitted_, {});
  was_busy_ = task.groups > 1 || task.answers.size() > 1;
  task.status = cause_;
  // What a standby reads is already committed.
  if (task.groups > 0 && cause_.ok() && !standby_.open()) task.engine = engine_.get();
  return task;
}

std::optional<Task> Scheduler::After(CommitTask& task, const ClockReading& now) {
  if (!task.status.ok()) {
    if (task.engine != nullptr) Fail(task.status);
    for (Answer& answer : task.answers) {
      if (!answer.never_applied) AnswerUnknown(answer, task.status);
    }
  } else if (!task.segments.empty()) {
    dispatcher_.Advance(task.segments.back()->last_seq);
    WakeMaintenanceIfDue();
    if (replication_ != nullptr) delay_.AfterCommit(RequestsOf(task.answers), now.steady);
  }
  dispatcher_.Hold(task.answers);
  return DeliverTask{std::move(task.answers), task.groups};
}

std::optional<Task> Scheduler::After(ReadTask& task, const ClockReading& /*now*/) {
  if (IsNeedsArchive(task.status)) {
    archive_reads_.push_back(std::move(task.answer));
    return std::nullopt;
  }
  if (!task.status.ok()) {
    Fail(task.status);
    AnswerUnknown(task.answer, task.status);
  }
  if (!task.answer.reads.empty()) {
    dispatcher_.WaitAgain(std::move(task.answer), MayWait());
    return std::nullopt;
  }
  DeliverTask deliver{.answers = {}, .read_for = task.answer.job->caller};
  deliver.answers.push_back(std::move(task.answer));
  return deliver;
}

std::optional<Task> Scheduler::After(DeliverTask& task, const ClockReading& /*now*/) {
  if (task.read_for != nullptr) {
    dispatcher_.Delivered(std::move(task.read_for));
  } else {
    dispatcher_.Release(MayWait());
    unanswered_groups_ -= task.groups;
    committing_ = false;
  }
  return std::nullopt;
}

std::optional<Task> Scheduler::After(MaintainTask& task, const ClockReading& now) {
  maintaining_ = false;
  next_pruning_ = now.steady + kPruningInterval;
  if (task.stalling_since) maintenance_stall_ += now.steady - *task.stalling_since;
  if (!task.worked.ok()) Fail(task.worked.status());
  maintenance_wanted_ = (maintenance_wanted_ || task.worked.value_or(false)) &&
                        now.steady < close_by_.value_or(Instant::max());
  return std::nullopt;
}

std::optional<Task> Scheduler::After(CopyTask& task, const ClockReading& /*now*/) {
  if (task.copied.ok()) return PostTask{task.engine, *std::move(task.copied)};
  Fail(task.copied.status());
  return std::nullopt;
}

std::optional<Task> Scheduler::After(PostTask& task, const ClockReading& /*now*/) {
  if (task.status.ok()) {
    dispatcher_.Advance(task.copied->last_seq);
    WakeMaintenanceIfDue();
  } else {
    Fail(task.status);
  }
  return std::nullopt;
}

Task Scheduler::Recover() {
  INVARIANT(mode_ == Mode::kDeposed && may_recover());
  last_size_ = engine_->size();
  return RecoverTask{std::move(engine_), &store_, tuning_, replication_};
}

std::optional<Task> Scheduler::After(RecoverTask& task, const ClockReading& /*now*/) {
  if (task.recovered.ok()) {
    engine_ = *std::move(task.recovered);
    Enter(Mode::kStandingBy);
    dispatcher_.Advance(engine_->head().seq);
    WakeMaintenanceIfDue();
  } else {
    Fail(task.recovered.status());
  }
  return std::nullopt;
}

void Scheduler::WakeMaintenanceIfDue() {
  maintenance_wanted_ = maintenance_wanted_ || engine_->maintenance_due();
}

void Scheduler::Lead(const ClockReading& now) {
  if (mode_ == Mode::kFailed) return;
  INVARIANT(mode_ == Mode::kStandingBy && settled());
  mode_ = Mode::kLeading;
  standby_.Shut();
  store_.history().SetLeading(true);
  leader_.clear();
  clock_.Resume(engine_->head().time, now);
  next_expiry_ = Instant::min();
}

void Scheduler::StandBy() {
  if (mode_ == Mode::kLeading) Enter(Mode::kStandingBy);
}

void Scheduler::Fail(const absl::Status& status) {
  if (mode_ != Mode::kFailed) Enter(IsLostLead(status) ? Mode::kDeposed : Mode::kFailed, status);
}

// Enters any mode but kLeading. No new entry will be applied here, so nothing may wait for one.
void Scheduler::Enter(Mode mode, absl::Status cause) {
  mode_ = mode;
  standby_.Shut();
  standby_.Requeue(queue_);
  if (mode == Mode::kDeposed && engine_ != nullptr) engine_->EndLongReads();
  store_.history().SetLeading(false);
  cause_ = std::move(cause);
  next_expiry_ = Instant::max();
  dispatcher_.EndWaits();
  ++term_;
}

void Scheduler::Close(const ClockReading& now) {
  INVARIANT(drained());
  close_by_ = now.steady + kClosingMaintenance;
  dispatcher_.EndWaits();
  if (!cause_.ok()) return;
  engine_->PrepareToClose();
  maintenance_wanted_ = true;
}

bool Scheduler::closed() const {
  return close_by_ && dispatcher_.empty() && !maintaining_ &&
         ReadyAt(TaskRunner::kMaintainer) == Instant::max();
}

}  // namespace hotledger
