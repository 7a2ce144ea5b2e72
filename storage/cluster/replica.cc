#include "storage/cluster/replica.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/base/random_word.h"
#include "storage/clock_note.h"
#include "storage/folder.h"
#include "storage/open_ledger.h"
#include "storage/small_files.h"

namespace hotledger {
namespace {

using std::chrono_literals::operator""ms;

constexpr auto kLease = 2000ms;
constexpr auto kBeatEvery = 400ms;
constexpr auto kPollEvery = 50ms;
constexpr auto kMaintainEvery = 500ms;  // A standby reports at the same interval.
constexpr auto kStandbyForgotten = 3000ms;

}  // namespace

absl::StatusOr<std::unique_ptr<Replica>> Replica::Open(Member member, SharedLog& log,
                                                       const Tuning& tuning,
                                                       int64_t max_log_bytes) {
  std::unique_ptr<Replica> replica(new Replica(log, max_log_bytes));
  RETURN_IF_ERROR(RefuseForeignArchive(*member.store, /*may_lag=*/true));
  replica->membership_ = member.membership;
  replica->folder_ = member.folder;
  replica->journal_ =
      std::make_unique<ReplicatedJournal>(member.store->history(), log, max_log_bytes);
  ASSIGN_OR_RETURN(replica->pipeline_,
                   Pipeline::Open(std::move(member.store), tuning, replica->journal_.get(),
                                  ReadClockNote(replica->folder_->path())));
  replica->time_known_at_ = replica->pipeline_->head().seq;
  return replica;
}

Replica::State Replica::state() const {
  const MutexLock lock(mutex_);
  State state = state_;
  state.problem = std::string(problem_.message());
  state.out_of_space = state.leading ? journal_->out_of_space() : state.problem == kEtcdOutOfSpace;
  const Clock::time_point lately = Clock::now() - kLease;
  state.caught_up = caught_up_at_ > lately;
  for (const auto& [node, address] : roster_) {
    if (node != static_cast<int64_t>(membership_.node) && address != hooks_.resp_address)
      state.others_resp.push_back(address);
  }
  // A standby that is cut off from etcd must not keep clients with a leader that has been replaced.
  if (!state.leading && head_read_at_ <= lately) state.leader_resp.clear();
  if (!state.leading) return state;
  state.log_bytes = journal_->log_bytes();
  const std::string_view obstacle = journal_->obstacle().why;
  state.writes_refused = !obstacle.empty();
  // The obstacle of this moment replaces one that was noted earlier.
  if (problem_.ok() || absl::IsResourceExhausted(problem_)) state.problem = obstacle;
  if (state.problem.empty() && !HasSuccessor()) state.problem = "no standby has caught up";
  return state;
}

bool Replica::HasSuccessor() const {
  const Seq recent = recent_seqs_.front();
  return std::any_of(standbys_.begin(), standbys_.end(),
                     [&](const auto& one) { return one.second.on_disk >= recent; });
}

void Replica::Start(Hooks hooks) {
  {
    const MutexLock lock(mutex_);  // Clients may already be asking for the state.
    hooks_ = std::move(hooks);
  }
  thread_ = std::jthread([this](const std::stop_token& stop) {
    const absl::Status status = Run(stop);
    if (!status.ok()) hooks_.give_up(status);
  });
}

void Replica::Stop() { thread_ = {}; }

absl::Status Replica::HandOver() {
  if (journal_->out_of_space()) {
    return absl::InvalidArgumentError(fmt::format("no node can take over: {}", kEtcdOutOfSpace));
  }
  MutexLock lock(mutex_);
  if (!HasSuccessor())
    return absl::InvalidArgumentError(
        "no standby has caught up, so none could take over; if one has just started, try again in "
        "a few seconds");
  handing_over_ = state_.leading;
  while (handing_over_) changed_.wait(lock);
  return absl::OkStatus();
}

void Replica::Rest(const std::stop_token& stop, Clock::duration time) {
  MutexLock lock(mutex_);
  changed_.wait_for(lock, stop, time, [] { return false; });
}

// Logs a problem when it begins, changes or ends. Failures to reach etcd count as one problem,
// although their text differs from member to member.
void Replica::NoteProblem(const absl::Status& status) {
  MutexLock lock(mutex_);
  const absl::Status before = std::exchange(problem_, status);
  lock.Unlock();
  if (before == status || (absl::IsUnavailable(before) && absl::IsUnavailable(status))) return;
  if (!status.ok()) return hooks_.warn(std::string(status.message()));
  hooks_.tell(absl::IsUnavailable(before) ? "in touch with the cluster again"
                                          : "resolved: " + std::string(before.message()));
}

absl::Status Replica::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    absl::Status status = Follow(stop);
    if (status.ok()) continue;
    // A failure of the node's own disk is kUnavailable too, but it also stops the pipeline.
    if (!absl::IsUnavailable(status) || pipeline_->gauges().failed) return status;
    NoteProblem(status);
    Rest(stop, kPollEvery);
  }
  return absl::OkStatus();
}

// Takes one step as a standby. If the node takes the lead, this returns only when that term ends.
absl::Status Replica::Follow(const std::stop_token& stop) {
  const Clock::time_point asked = Clock::now();
  ASSIGN_OR_RETURN(const Progress progress,
                   FollowOnce(log_, membership_, *pipeline_, hooks_.fetch));
  RETURN_IF_ERROR(KeepPolicy(progress.policy));
  const ClusterHead& head = progress.head;
  const Seq on_disk = pipeline_->head().seq;
  const std::string leader = head.address == hooks_.address ? "" : head.address;
  pipeline_->PointTo(leader);
  Observe(head, asked);
  // A standby is not ready until it has the leader's time. If no leader is alive, it becomes ready
  // by leading. No time can arrive from a leader of format 1, or while etcd is out of space.
  const bool awaits_time = !knows_time_ && head.leader_time != Time() && etcd_full_.ok();
  {
    const MutexLock lock(mutex_);
    state_.leader = leader;
    state_.lag = progress.lag;
    state_.log_bytes = progress.log_bytes;
    roster_ = progress.roster;
    const auto listed = roster_.find(head.node);
    state_.leader_resp = leader.empty() || listed == roster_.end() ? "" : listed->second;
    head_read_at_ = asked;
    if (progress.lag == 0 && !awaits_time) caught_up_at_ = asked;
  }
  if (progress.lag == 0 && !awaits_time) pipeline_->NoteCaughtUp(asked);
  RETURN_IF_ERROR(progress.hindrance);
  NoteProblem(etcd_full_);
  if (MayTakeOver(head, asked) && on_disk == head.seq) return Lead(head, stop);

  if (asked >= next_report_) {
    RETURN_IF_ERROR(ReportProgress(on_disk));
    next_report_ = asked + kMaintainEvery;
  }
  if (on_disk != head.seq) return absl::OkStatus();
  if (hooks_.caught_up && !awaits_time) std::exchange(hooks_.caught_up, nullptr)();
  Rest(stop, kPollEvery);
  return absl::OkStatus();
}

absl::Status Replica::ReportProgress(Seq on_disk) {
  absl::Status status =
      log_.Report(static_cast<int64_t>(membership_.node), {on_disk, hooks_.resp_address});
  if (!status.ok() && !absl::IsResourceExhausted(status)) return status;
  etcd_full_ = std::move(status);
  // The leader can't change the head either, so this time doesn't count against its lease.
  if (!etcd_full_.ok()) seen_since_ = Clock::now();
  return absl::OkStatus();
}

bool Replica::NamesThisNode(const ClusterHead& head) const {
  return head.node == static_cast<int64_t>(membership_.node) && head.address == hooks_.address;
}

// `asked` is a time just before `head` was read.
void Replica::Observe(const ClusterHead& head, Clock::time_point asked) {
  const Clock::time_point previous_read = std::exchange(last_read_, asked);
  if (std::exchange(seen_, head) == head) return AdoptMissedClockChange(head);
  seen_since_ = Clock::now();
  if (previous_read != Clock::time_point()) written_after_ = previous_read;
  // A head that has changed since a moment ago holds the leader's present time.
  if (head.leader_time != Time() && seen_since_ - previous_read <= kLease) {
    pipeline_->WitnessTime(head.leader_time);
    knows_time_ = true;
    time_known_at_ = head.seq;
  } else {
    AdoptMissedClockChange(head);
  }
}

// A node that was stopped or cut off may have missed a `set_clock`, and find only an old head. The
// ledger's time is then that head's time plus its age. The node takes its wall clock if that fits,
// and otherwise the head's time, with which no hold expires early.
void Replica::AdoptMissedClockChange(const ClusterHead& head) {
  if (head.leader_time == Time()) return;
  const EngineGauges own = pipeline_->gauges();
  const Time earliest = head.leader_time - kClockTolerance;
  const bool rewound = own.size.last_rewind > time_known_at_ && own.size.last_rewind <= head.seq;
  if (!rewound && own.time >= earliest) return;

  const Time wall = ClockReading::Now().wall;
  const auto lead = wall - head.leader_time - kClockTolerance;
  // A head of unknown age allows any later time, unless the wall clock is known to be ahead.
  const bool too_late = written_after_ ? lead > Clock::now() - *written_after_
                                       : wall - own.time > kClockTolerance && lead > kLease;
  const bool fits = wall >= earliest && !too_late;
  if (!fits && !rewound && !knows_time_) return;  // DoubtsOwnClock lets other nodes go first.
  pipeline_->WitnessTime(fits ? wall : head.leader_time);
  time_known_at_ = head.seq;
}

// Either the cluster has rested, or this node's clock is wrong. It can't tell which.
bool Replica::DoubtsOwnClock(const ClusterHead& head) {
  return !knows_time_ && head.leader_time != Time() &&
         std::chrono::abs(pipeline_->gauges().time - head.leader_time) > std::chrono::minutes(1);
}

// It counts up to `asked`, so a slow read can't make the lease look expired. A node that doubts its
// clock waits for a second lease, so that any other node takes over first.
bool Replica::MayTakeOver(const ClusterHead& head, Clock::time_point asked) {
  const Clock::duration silence = asked - seen_since_;
  if (asked < abstain_until_ || (silence < 2 * kLease && DoubtsOwnClock(head))) return false;
  return head.term.empty() || NamesThisNode(head) || silence >= kLease;
}

// Returns the head under which this node now leads, if it does.
//
// While etcd is out of space no head can be written, so the node that the head already names takes
// up that term again, and serves reads. Each of those still checks the head, so it is safe even if
// a change from that term is still on its way.
absl::StatusOr<std::optional<ClusterHead>> Replica::Claim(const ClusterHead& before) {
  const ClusterHead head = ClaimOn(before);
  const absl::StatusOr<bool> won = log_.Advance(before, head);
  if (absl::IsResourceExhausted(won.status())) {
    etcd_full_ = won.status();
    if (NamesThisNode(before)) return before;
    abstain_until_ = Clock::now() + kMaintainEvery;
    return std::nullopt;
  }
  RETURN_IF_ERROR(won.status());
  etcd_full_ = absl::OkStatus();
  return *won ? std::optional(head) : std::nullopt;
}

absl::Status Replica::Lead(const ClusterHead& before, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::optional<ClusterHead> claimed, Claim(before));
  if (!claimed) return absl::OkStatus();
  const ClusterHead& head = *claimed;
  // Read the policy again, because the last leader may have changed it since the last read.
  ASSIGN_OR_RETURN(const SharedLog::View view, log_.Read());
  RETURN_IF_ERROR(KeepPolicy(view.policy));
  hooks_.begin_term(head.term);
  journal_->NoteTime(pipeline_->gauges().time);
  stored_roster_ = view.roster;
  journal_->BeginTerm(head, view.held_bytes, /*out_of_space=*/!etcd_full_.ok());
  {
    const MutexLock lock(mutex_);
    state_ = {.leading = true, .leader = hooks_.address, .leader_resp = hooks_.resp_address};
    recent_seqs_.fill(head.seq);
  }
  pipeline_->Lead();
  knows_time_ = true;
  hooks_.tell(fmt::format("leading the cluster \"{}\" from entry {}", log_.name(), head.seq));
  if (hooks_.caught_up) std::exchange(hooks_.caught_up, nullptr)();

  // Maintenance has its own thread, because a compaction may take longer than the lease.
  std::jthread maintainer([this](const std::stop_token& ended) {
    EtcdSpace space(log_);
    for (; !ended.stop_requested(); Rest(ended, kMaintainEvery)) NoteProblem(Maintain(space));
  });
  absl::Status over;
  for (bool asked_to_go = false; over.ok() && !asked_to_go; over = journal_->Beat(kBeatEvery)) {
    Rest(stop, kPollEvery);
    journal_->NoteTime(pipeline_->gauges().time);
    const MutexLock lock(mutex_);
    caught_up_at_ = Clock::now();
    asked_to_go = stop.stop_requested() || handing_over_;
  }
  maintainer.request_stop();
  pipeline_->StandBy();
  const EngineGauges last = pipeline_->gauges();
  time_known_at_ = last.size.entries;
  journal_->NoteTime(last.time);
  journal_->EndTerm();
  if (over.ok()) abstain_until_ = Clock::now() + kLease;
  over.ok() ? hooks_.tell("gave up the lead")
            : hooks_.warn("lost the lead: " + std::string(over.message()));
  maintainer.join();
  etcd_full_ =
      journal_->out_of_space() ? absl::ResourceExhaustedError(kEtcdOutOfSpace) : absl::OkStatus();
  {
    const MutexLock lock(mutex_);
    state_ = {};
    // A standby can't see a leader's problems, and must not go on to report them as resolved.
    if (!absl::IsUnavailable(problem_)) problem_ = absl::OkStatus();
    standbys_.clear();
    handing_over_ = false;
  }
  changed_.notify_all();
  return stop.stop_requested() ? absl::OkStatus() : pipeline_->ForgetUncommitted();
}

// Trims the entries that this node and every standby have on disk. Once the log is half full, the
// fastest standby is enough, and slower ones catch up from the leader instead. Then it compacts
// etcd. It returns the problem to show to the operator, if there is one.
absl::Status Replica::Maintain(EtcdSpace& space) {
  ASSIGN_OR_RETURN(const auto reports, log_.TakeReports());
  const Clock::time_point now = Clock::now();
  const Seq own = pipeline_->gauges().size.entries;
  std::vector<Seq> seqs;
  {
    const MutexLock lock(mutex_);
    *std::shift_left(recent_seqs_.begin(), recent_seqs_.end(), 1) = own;
    for (const auto& [node, report] : reports)
      standbys_[node] = {report.on_disk, now, report.resp_address};
    standbys_.erase(static_cast<int64_t>(membership_.node));
    std::erase_if(standbys_,
                  [&](const auto& one) { return now - one.second.heard > kStandbyForgotten; });
    for (const auto& [node, standby] : standbys_) seqs.push_back(standby.on_disk);
  }
  UpdateRoster();
  std::sort(seqs.begin(), seqs.end());
  const Seq copied = seqs.empty()                                 ? 0
                     : journal_->log_bytes() < max_log_bytes_ / 2 ? seqs.front()
                                                                  : seqs.back();
  RETURN_IF_ERROR(log_.Trim(std::min(copied, own)));
  ASSIGN_OR_RETURN(const SharedLog::View view, log_.Read());
  ASSIGN_OR_RETURN(const ClusterHead head, OwnHead(view, log_, membership_));
  stored_roster_ = view.roster;
  journal_->NoteTrimmed(head.bytes - view.held_bytes);
  RETURN_IF_ERROR(KeepPolicy(view.policy));

  ASSIGN_OR_RETURN(const EtcdSpace::Reading reading, space.Reclaim(view, Clock::now()));
  journal_->LimitAppends(reading.append_limit);
  {
    const MutexLock lock(mutex_);
    state_.space = reading;
  }
  if (const std::string_view obstacle = journal_->obstacle().why; !obstacle.empty()) {
    return absl::ResourceExhaustedError(fmt::format("writes are refused: {}", obstacle));
  }
  if (!reading.compaction_overdue) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "etcd lets only root compact its history, and nothing has compacted it lately, so it will "
      "fill up; run each member with "
      "--auto-compaction-mode periodic --auto-compaction-retention 5s");
}

// Lists this leader and the standbys that it hears from. A failure must not keep the log from being
// trimmed, and the next round tries again.
void Replica::UpdateRoster() {
  Roster roster = {{static_cast<int64_t>(membership_.node), hooks_.resp_address}};
  {
    const MutexLock lock(mutex_);
    for (const auto& [node, standby] : standbys_) roster[node] = standby.resp_address;
    std::erase_if(roster, [](const auto& one) { return one.second.empty(); });
    roster_ = roster;
  }
  if (roster != stored_roster_ && log_.PublishRoster(roster).ok()) stored_roster_ = roster;
}

// Puts a changed policy into effect. The folder keeps a copy, for use after it leaves the cluster.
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
  head.leader_time = pipeline_->gauges().time;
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
  knows_time_ = true;  // It writes no entry, so its clock doesn't matter.
  while (true) {
    const Clock::time_point asked = Clock::now();
    ASSIGN_OR_RETURN(const Progress progress, FollowOnce(log_, membership_, *pipeline_, nullptr));
    if (!progress.hindrance.ok()) {
      return absl::FailedPreconditionError(
          "this folder is too far behind; use that of the last leader");
    }
    RETURN_IF_ERROR(KeepPolicy(progress.policy));
    Observe(progress.head, asked);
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
