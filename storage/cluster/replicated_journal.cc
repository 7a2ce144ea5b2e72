#include "storage/cluster/replicated_journal.h"

#include <utility>

#include "engine/base/check.h"
#include "engine/journal/block.h"
#include "storage/cluster/append_codec.h"

namespace hotledger {
namespace {

// An append ends with the first block that takes it to this size. etcd accepts requests of 1.5 MiB,
// but it keeps thousands of the latest ones in memory.
constexpr size_t kAppendBytes = size_t{256} << 10;

// A standby waits twice as long for a change of the head before it takes over.
constexpr std::chrono::seconds kUnchallengedFor{1};

}  // namespace

void ReplicatedJournal::BeginTerm(const ClusterHead& head, int64_t held_bytes, bool out_of_space) {
  const MutexLock lock(mutex_);
  head_ = head;
  over_ = absl::OkStatus();
  appended_bytes_ = head.bytes;
  trimmed_bytes_ = head.bytes - held_bytes;
  append_limit_ = kNoAppendLimit;
  out_of_space_ = out_of_space;
}

absl::Status ReplicatedJournal::Lose(const absl::Status& why) {
  if (over_.ok())
    over_ = LostLead(why.ok() ? "the head in etcd is no longer this node's" : why.message());
  return over_;
}

absl::Status ReplicatedJournal::Advance(ClusterHead next, std::string blocks) {
  RETURN_IF_ERROR(over_);
  ++next.beat;
  next.format = kFormatVersion;  // A term that was taken up again may have begun in an older one.
  if (blocks.empty()) next.leader_time = Time(SteadyTime() + time_offset_.load());
  next.bytes += std::ssize(blocks);
  const Clock::time_point sent = Clock::now();
  attempted_ = sent;
  const absl::StatusOr<bool> done = log_.Advance(head_, next, std::move(blocks));
  if (absl::IsResourceExhausted(done.status())) {
    out_of_space_ = true;
    return done.status();
  }
  if (!done.value_or(false)) return Lose(done.status());
  head_ = std::move(next);
  appended_bytes_ = head_.bytes;
  advanced_ = sent;
  out_of_space_ = false;
  return absl::OkStatus();
}

// A group that is too large for one append may be committed only in part. That is safe, because
// none of its commands has been answered, and no entry depends on a later one.
absl::Status ReplicatedJournal::Append(std::span<const StoredBlock> blocks) {
  const MutexLock lock(mutex_);
  RETURN_IF_ERROR(over_);
  INVARIANT(blocks.front().first_seq == head_.seq + 1);
  AppendWriter append;
  for (const StoredBlock& block : blocks) {
    append.Add(block.bytes);
    if (append.size() < kAppendBytes && &block != &blocks.back()) continue;
    ClusterHead next = head_;
    next.seq = block.last_seq;
    next.checksum = static_cast<int64_t>(HeaderOf(block.bytes).checksum);
    // The time from NoteTime may date from before a `set_clock` in these blocks.
    next.leader_time = HeaderOf(block.bytes).time;
    // The engine has applied these blocks, so any failure must make it forget them.
    const absl::Status status = Advance(std::move(next), append.Finish());
    if (!status.ok()) return Lose(status);
  }
  return own_.AppendBlocks(blocks);
}

absl::Status ReplicatedJournal::ConfirmEnd() {
  absl::StatusOr<std::optional<ClusterHead>> now = log_.ReadHead();
  // After a silence another node may have taken over, so a stale read would matter.
  if (now.ok() && Clock::now() - advanced_.load() >= kUnchallengedFor) {
    now = log_.ReadHead(SharedLog::ReadKind::kOrdered);
  }
  const MutexLock lock(mutex_);
  const bool same =
      now.ok() && now->has_value() && (*now)->term == head_.term && (*now)->seq == head_.seq;
  return same ? over_ : Lose(now.status());
}

absl::Status ReplicatedJournal::Beat(std::chrono::milliseconds interval) {
  const auto fresh = [&] { return Clock::now() - attempted_.load() < interval; };
  if (fresh()) return absl::OkStatus();
  const MutexLock lock(mutex_);
  if (!fresh()) Advance(head_).IgnoreError();
  return over_;
}

void ReplicatedJournal::EndTerm() {
  const MutexLock lock(mutex_);
  ClusterHead vacant = head_;
  vacant.node = 0;
  vacant.address = vacant.term = "";
  Advance(std::move(vacant)).IgnoreError();  // If this fails, the lease runs out instead.
  Lose(LostLead("this node has given up the lead")).IgnoreError();
}

Obstacle ReplicatedJournal::obstacle() {
  if (out_of_space_) return {kEtcdOutOfSpace, /*stops_expiries=*/true};
  if (log_bytes() >= max_log_bytes_)
    return {"the cluster's log is full, as no standby has it on disk"};
  if (appended_bytes_ < append_limit_) return {};
  return {"etcd has used three quarters of its quota, and needs compaction or a larger quota"};
}

}  // namespace hotledger
