#include "storage/cluster/replica.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/base/random_word.h"
#include "storage/folder.h"
#include "storage/small_files.h"

namespace hotledger {
namespace {

using std::chrono_literals::operator""ms;

constexpr auto kLease = 2000ms;
constexpr auto kBeatEvery = 400ms;
constexpr auto kPollEvery = 50ms;
constexpr auto kTendEvery = 500ms;  // A standby reports as often.
constexpr auto kStandbyForgotten = 3000ms;

}  // namespace

absl::StatusOr<std::unique_ptr<Replica>> Replica::Open(const std::filesystem::path& folder,
                                                       SharedLog& log, const StoreOptions& options,
                                                       const Tuning& tuning,
                                                       int64_t max_log_bytes) {
  std::unique_ptr<Replica> replica(new Replica(log, max_log_bytes));
  ASSIGN_OR_RETURN(Member member, JoinCluster(folder, log, options));
  replica->membership_ = member.membership;
  replica->folder_ = member.folder;
  auto store = std::make_unique<ReplicatedStore>(std::move(member.store), log, max_log_bytes);
  replica->store_ = store.get();
  ASSIGN_OR_RETURN(replica->pipeline_, Pipeline::Open(std::move(store), tuning, /*stand_by=*/true));
  return replica;
}

Replica::State Replica::state() const {
  const std::scoped_lock lock(mutex_);
  State state = state_;
  if (!state.leading) return state;
  state.log_bytes = store_->log_bytes();
  if (state.problem.empty()) state.problem = store_->Obstacle();
  if (state.problem.empty() && !HasSuccessor()) state.problem = "no standby has caught up";
  return state;
}

bool Replica::HasSuccessor() const {
  return std::any_of(standbys_.begin(), standbys_.end(),
                     [&](const auto& one) { return one.second.on_disk >= recent_seqs_.front(); });
}

void Replica::Start(Hooks hooks) {
  hooks_ = std::move(hooks);
  thread_ = std::jthread([this](const std::stop_token& stop) {
    const absl::Status status = Run(stop);
    if (!status.ok()) hooks_.give_up(status);
  });
}

void Replica::Stop() { thread_ = {}; }

absl::Status Replica::HandOver() {
  std::unique_lock lock(mutex_);
  if (!HasSuccessor())
    return absl::InvalidArgumentError("no standby has caught up, so none could take over");
  handing_over_ = state_.leading;
  changed_.wait(lock, [&] { return !handing_over_; });
  return absl::OkStatus();
}

void Replica::Rest(const std::stop_token& stop, Clock::duration time) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop, time, [] { return false; });
}

void Replica::NoteProblem(const absl::Status& status) {
  std::unique_lock lock(mutex_);
  const bool had_none = std::exchange(state_.problem, std::string(status.message())).empty();
  lock.unlock();
  if (had_none && !status.ok()) hooks_.warn(std::string(status.message()));
  if (!had_none && status.ok()) hooks_.tell("in touch with the cluster again");
}

absl::Status Replica::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    absl::Status status = Follow(stop);
    if (status.ok()) continue;
    // The node's own disk fails with kUnavailable too, but then the pipeline has stopped.
    if (!absl::IsUnavailable(status) || pipeline_->gauges().failed) return status;
    NoteProblem(status);
    Rest(stop, kPollEvery);
  }
  return absl::OkStatus();
}

// One step as a standby, which may turn into a whole term.
absl::Status Replica::Follow(const std::stop_token& stop) {
  const Clock::time_point asked = Clock::now();
  ASSIGN_OR_RETURN(const Progress progress,
                   FollowOnce(log_, membership_, *pipeline_, hooks_.fetch));
  RETURN_IF_ERROR(KeepPolicy(progress.policy));
  const ClusterHead& head = progress.head;
  const Seq on_disk = pipeline_->head().seq;
  const std::string leader = head.address == hooks_.address ? "" : head.address;
  pipeline_->PointTo(leader);
  {
    const std::scoped_lock lock(mutex_);
    state_.leader = leader;
    state_.lag = progress.lag;
    state_.log_bytes = progress.log_bytes;
  }
  RETURN_IF_ERROR(progress.hindrance);
  NoteProblem(absl::OkStatus());
  if (MayTakeOver(head, asked) && on_disk == head.seq) return Lead(head, stop);

  if (asked >= next_report_) {
    RETURN_IF_ERROR(log_.Report(static_cast<int64_t>(membership_.node), on_disk));
    next_report_ = asked + kTendEvery;
  }
  if (on_disk != head.seq) return absl::OkStatus();
  if (hooks_.caught_up) std::exchange(hooks_.caught_up, nullptr)();
  Rest(stop, kPollEvery);
  return absl::OkStatus();
}

// `head` was read after `asked`.
bool Replica::MayTakeOver(const ClusterHead& head, Clock::time_point asked) {
  if (std::exchange(seen_, head) != head) seen_since_ = Clock::now();
  const bool own =
      head.node == static_cast<int64_t>(membership_.node) && head.address == hooks_.address;
  return asked >= abstain_until_ && (head.term.empty() || own || asked - seen_since_ >= kLease);
}

absl::Status Replica::Lead(const ClusterHead& before, const std::stop_token& stop) {
  const ClusterHead head = ClaimOn(before);
  ASSIGN_OR_RETURN(const bool won, log_.Advance(before, head));
  if (!won) return absl::OkStatus();
  // Again, as the last leader may have changed the policy since it was read.
  ASSIGN_OR_RETURN(const SharedLog::View view, log_.Read());
  RETURN_IF_ERROR(KeepPolicy(view.policy));
  hooks_.begin_term(head.term);
  store_->BeginTerm(head, view.held_bytes);
  {
    const std::scoped_lock lock(mutex_);
    state_ = {.leading = true, .leader = hooks_.address};
    recent_seqs_.fill(head.seq);
  }
  pipeline_->Lead();
  hooks_.tell(fmt::format("leading the cluster \"{}\" from entry {}", log_.name(), head.seq));
  if (hooks_.caught_up) std::exchange(hooks_.caught_up, nullptr)();

  // On a thread of its own, as a compaction may outlast the lease.
  std::jthread tender([this](const std::stop_token& ended) {
    for (; !ended.stop_requested(); Rest(ended, kTendEvery)) NoteProblem(Tend());
  });
  absl::Status over;
  for (bool asked_to_go = false; over.ok() && !asked_to_go; over = store_->Beat(kBeatEvery)) {
    Rest(stop, kPollEvery);
    const std::scoped_lock lock(mutex_);
    asked_to_go = stop.stop_requested() || handing_over_;
  }
  tender.request_stop();
  pipeline_->StandBy();
  store_->EndTerm();
  if (over.ok()) abstain_until_ = Clock::now() + kLease;
  over.ok() ? hooks_.tell("gave up the lead")
            : hooks_.warn("lost the lead: " + std::string(over.message()));
  tender.join();
  {
    const std::scoped_lock lock(mutex_);
    state_ = {};
    standbys_.clear();
    handing_over_ = false;
  }
  changed_.notify_all();
  return stop.stop_requested() ? absl::OkStatus() : pipeline_->ForgetUncommitted();
}

// Trims below what this node and a standby both have on disk. It waits for the slowest standby too,
// until the log is half full; that one then catches up from the leader.
absl::Status Replica::Tend() {
  ASSIGN_OR_RETURN(const auto reports, log_.TakeReports());
  const Clock::time_point now = Clock::now();
  const Seq own = pipeline_->gauges().size.entries;
  std::vector<Seq> seqs;
  {
    const std::scoped_lock lock(mutex_);
    *std::shift_left(recent_seqs_.begin(), recent_seqs_.end(), 1) = own;
    for (const auto& [node, on_disk] : reports) standbys_[node] = {on_disk, now};
    standbys_.erase(static_cast<int64_t>(membership_.node));
    std::erase_if(standbys_,
                  [&](const auto& one) { return now - one.second.heard > kStandbyForgotten; });
    for (const auto& [node, standby] : standbys_) seqs.push_back(standby.on_disk);
  }
  std::sort(seqs.begin(), seqs.end());
  const Seq copied = seqs.empty()                               ? 0
                     : store_->log_bytes() < max_log_bytes_ / 2 ? seqs.front()
                                                                : seqs.back();
  RETURN_IF_ERROR(log_.Trim(std::min(copied, own)));
  ASSIGN_OR_RETURN(const SharedLog::View view, log_.Read());
  if (view.head) store_->NoteTrimmed(view.head->bytes - view.held_bytes);
  return KeepPolicy(view.policy);
}

// The folder keeps a copy, for when it leaves the cluster.
absl::Status Replica::KeepPolicy(const std::string& packed) {
  if (packed == policy_) return absl::OkStatus();
  if (hooks_.adopt_policy) RETURN_IF_ERROR(hooks_.adopt_policy(packed));
  if (!packed.empty()) RETURN_IF_ERROR(ReplacePolicyFile(folder_->path(), packed));
  policy_ = packed;
  return absl::OkStatus();
}

absl::Status Replica::CheckPlace() {
  ASSIGN_OR_RETURN(const SharedLog::View view, log_.Read());
  return OwnHead(view, log_, membership_).status();
}

ClusterHead Replica::ClaimOn(ClusterHead head) const {
  head.format = kFormatVersion;  // Older builds stop following before they meet a newer entry.
  head.node = static_cast<int64_t>(membership_.node);
  head.address = hooks_.address;
  head.term = fmt::format("{:016x}{:016x}", RandomWord(), RandomWord());
  ++head.beat;
  return head;
}

absl::Status Replica::Dissolve() {
  // An earlier run may have been cut short after its last change to etcd.
  ASSIGN_OR_RETURN(const std::optional<ClusterHead> found, log_.ReadHead());
  if (found && found->dissolved && found->cluster == static_cast<int64_t>(membership_.cluster) &&
      found->node == static_cast<int64_t>(membership_.node) &&
      found->checksum == pipeline_->head().checksum) {
    return ForgetCluster(folder_->path());
  }
  const Clock::time_point deadline = Clock::now() + 2 * kLease;
  while (true) {
    const Clock::time_point asked = Clock::now();
    ASSIGN_OR_RETURN(const Progress progress, FollowOnce(log_, membership_, *pipeline_, nullptr));
    if (!progress.hindrance.ok()) {
      return absl::FailedPreconditionError(
          "this folder is too far behind; use that of the last leader");
    }
    RETURN_IF_ERROR(KeepPolicy(progress.policy));
    if (MayTakeOver(progress.head, asked) && progress.lag == 0) {
      ClusterHead last = ClaimOn(progress.head);
      last.dissolved = true;
      ASSIGN_OR_RETURN(const bool ended, log_.Advance(progress.head, last));
      if (ended) return ForgetCluster(folder_->path());
    }
    if (seen_since_ > deadline) {
      return absl::FailedPreconditionError(
          fmt::format("{} still leads the cluster; stop every node first", seen_.address));
    }
    if (progress.lag == 0) std::this_thread::sleep_for(kPollEvery);
  }
}

}  // namespace hotledger
