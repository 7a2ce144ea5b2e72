#include "tests/support/simulated_node.h"

#include <fmt/core.h>
#include <utility>

#include "engine/format/reply_codec.h"
#include "hotledger/batch.h"

namespace hotledger {
namespace {

constexpr std::array kPipelineThreads = {
    TaskRunner::kApplier, TaskRunner::kCommitter,  TaskRunner::kMaintainer,   TaskRunner::kReader,
    TaskRunner::kReader,  TaskRunner::kLongReader, TaskRunner::kArchiveReader};
constexpr size_t kSenderThread = kPipelineThreads.size();
constexpr size_t kSealingThread = kSenderThread + 1;
constexpr size_t kArchivingThread = kSenderThread + 2;

}  // namespace

absl::Status SimulatedNode::Start(const Tuning& tuning) {
  ASSIGN_OR_RETURN(store_, disk_.Open());
  if (log_ != nullptr)
    replication_ = std::make_unique<ReplicatedJournal>(*store_, *log_, kMaxAmount);
  ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine,
                   Engine::Open(*store_, tuning, replication_.get()));
  hasher_ = engine->hasher();
  scheduler_.emplace(std::move(engine), *store_, replication_.get(), tuning, now_);
  return log_ == nullptr ? watcher_.OnLead(*this, scheduler_->head().seq) : absl::OkStatus();
}

void SimulatedNode::Crash() {
  disk_.Crash();
  threads_ = {};
  scheduler_.reset();
  replication_.reset();
  store_.reset();
  in_term_ = false;
  first_unposted_ = kNoLimit;
}

void SimulatedNode::Send(const std::shared_ptr<Job>& job, bool lend) {
  job->arrived = now_.steady;
  scheduler_->Enqueue(job);
  std::optional<Task>& task = threads_[kSenderThread].task;
  if (lend && !task) task = scheduler_->NextForSender(*job, now_);
}

absl::StatusOr<bool> SimulatedNode::Step(size_t thread) {
  auto& [task, has_run] = threads_.at(thread);
  if (!task) {
    if (thread == kReplicaThread) return StepReplica();
    if (thread == kSealingThread) return Seal();
    if (thread == kArchivingThread) return store_->history().ArchiveStep(now_.steady);
    if (thread == kSenderThread || scheduler_->ReadyAt(kPipelineThreads.at(thread)) > now_.steady)
      return false;
    task = scheduler_->Next(kPipelineThreads.at(thread), now_);
    return true;
  }
  has_run = !has_run;
  if (has_run) {
    RunTask(*task);
    RETURN_IF_ERROR(CheckReadsOnlyPosted(*task));
    RETURN_IF_ERROR(watcher_.OnRan(*this, *task));
  } else {
    task = scheduler_->Finish(*std::move(task), now_);
  }
  return true;
}

// A standby syncs the leader's entries before it posts them. A read that saw them in between would
// be wrong only if they opened an account, which is too rare to wait for.
absl::Status SimulatedNode::CheckReadsOnlyPosted(const Task& task) {
  if (std::holds_alternative<PostTask>(task)) first_unposted_ = kNoLimit;
  const ReadTask* const read = std::get_if<ReadTask>(&task);
  if (read == nullptr || first_unposted_ == kNoLimit) return absl::OkStatus();
  for (const Reply& reply : Replies(read->answer.replies, read->answer.count)) {
    if (reply.page != nullptr && reply.page->last_seq >= first_unposted_)
      return absl::InternalError("a page of the feed has an entry that is not posted yet");
  }
  return absl::OkStatus();
}

// A failed disk halts the whole store, which the engine then finds out for itself.
absl::StatusOr<bool> SimulatedNode::Seal() {
  if (disk_.faulted()) return false;
  absl::StatusOr<bool> worked = store_->history().SealStep();
  return !worked.ok() && disk_.faulted() ? false : worked;
}

// Takes the steps that the real Replica takes, in the same order.
absl::StatusOr<bool> SimulatedNode::StepReplica() {
  if (log_ == nullptr || !scheduler_->failure().ok()) return false;
  if (leading()) {
    if (!std::exchange(wants_handover, false) && replication_->Beat({}).ok()) return false;
    scheduler_->StandBy();
    return true;
  }
  if (in_term_) {
    if (!scheduler_->settled()) return false;
    replication_->EndTerm();
    in_term_ = false;
    return true;
  }
  if (scheduler_->mode() == Scheduler::Mode::kDeposed) {
    if (!scheduler_->may_recover()) return false;
    threads_[kReplicaThread].task = scheduler_->Recover();
    return true;
  }
  if (!scheduler_->may_follow()) return false;
  absl::StatusOr<bool> followed = Follow();
  return absl::IsUnavailable(followed.status()) ? true : followed;
}

absl::StatusOr<bool> SimulatedNode::Follow() {
  ASSIGN_OR_RETURN(Progress progress, ReadMissing(*log_, {}, scheduler_->head().seq, nullptr));
  RETURN_IF_ERROR(progress.hindrance);
  if (!progress.records.empty()) {
    records_ = std::move(progress.records);
    first_unposted_ = scheduler_->head().seq + 1;
    threads_[kReplicaThread].task = scheduler_->Follow(records_);
    return true;
  }
  RETURN_IF_ERROR(CheckSameHistory(*log_, scheduler_->head(), progress.head));
  if (!wants_lead) return false;
  RETURN_IF_ERROR(Claim(progress.head, progress.log_bytes));
  return true;
}

absl::Status SimulatedNode::Claim(const ClusterHead& before, int64_t held_bytes) {
  ClusterHead head = before;
  head.node = id_;
  head.term = fmt::format("{}/{}", id_, ++head.beat);
  ASSIGN_OR_RETURN(const bool won, log_->Advance(before, head));
  if (!won) return absl::OkStatus();
  wants_lead = false;
  in_term_ = true;
  replication_->BeginTerm(head, held_bytes);
  scheduler_->Lead(now_);
  return watcher_.OnLead(*this, head.seq);
}

}  // namespace hotledger
