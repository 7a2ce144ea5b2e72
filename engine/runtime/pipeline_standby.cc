// What a pipeline does as a node of a cluster.

#include <utility>

#include "engine/format/reply_codec.h"
#include "engine/runtime/pipeline.h"

namespace hotledger {

void Pipeline::PointTo(std::string leader) {
  const Lock lock(mutex_);
  leader_ = std::move(leader);
}

void Pipeline::Lead() {
  const Lock lock(mutex_);
  INVARIANT(aborted_.ok());
  standing_by_ = false;
  leader_.clear();
  next_expiry_ = Clock::now();
  Notify();
}

void Pipeline::StandBy() {
  Lock lock(mutex_);
  standing_by_ = true;
  Notify();
  idle_.wait(lock, [&] { return open_groups_ == 0; });
}

absl::Status Pipeline::ForgetUncommitted() {
  Lock lock(mutex_);
  if (aborted_.ok() || !failure_.ok()) return failure_;
  idle_.wait(lock, [&] { return engine_users_ == 0; });
  last_size_ = engine_->size();
  std::unique_ptr<Engine> old = std::move(engine_);
  lock.unlock();
  old = nullptr;
  absl::StatusOr<std::unique_ptr<Engine>> recovered = Engine::Open(*store_, tuning_);
  lock.lock();
  if (!recovered.ok()) {
    Fail(recovered.status());
    return failure_;
  }
  engine_ = *std::move(recovered);
  aborted_ = absl::OkStatus();
  WakeChoresIfDue();
  return absl::OkStatus();
}

absl::Status Pipeline::Follow(std::string_view records) {
  const absl::Status status = records.empty() ? absl::OkStatus() : engine_->Follow(records);
  Lock lock(mutex_);
  if (!status.ok()) Fail(status);
  WakeChoresIfDue();
  idle_.wait(lock, [&] { return !engine_->maintenance_behind() || !failure_.ok(); });
  return failure_;
}

// A caller stays turned away, so that a command never runs without those before it.
void Pipeline::TurnAwayJobs() {
  Group group;
  group.turned_away = true;
  std::erase_if(taken_, [&](const std::shared_ptr<Job>& job) {
    if (!standing_by_ && !job->caller->turned_away) return false;
    job->caller->turned_away = true;
    Answer& answer =
        group.answers.emplace_back(Answer{.job = job, .count = job->remaining(), .last = true});
    AppendReply(answer.replies, NotLeader(leader_), answer.count);
    return true;
  });
  if (!group.answers.empty()) applied_.push_back(std::move(group));
}

}  // namespace hotledger
