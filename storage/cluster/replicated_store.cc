#include "storage/cluster/replicated_store.h"

#include <utility>

#include "engine/base/check.h"
#include "engine/journal/block.h"

namespace hotledger {
namespace {

// etcd takes 1.5 MiB, but keeps thousands of the latest requests in memory. One more block may
// follow.
constexpr size_t kAppendBytes = size_t{256} << 10;

}  // namespace

void ReplicatedStore::BeginTerm(const ClusterHead& head, int64_t held_bytes) {
  const std::scoped_lock lock(mutex_);
  head_ = head;
  over_ = absl::OkStatus();
  appended_bytes_ = head.bytes;
  trimmed_bytes_ = head.bytes - held_bytes;
}

absl::Status ReplicatedStore::Lose(const absl::Status& why) {
  if (over_.ok())
    over_ =
        absl::AbortedError(why.ok() ? "the head in etcd is no longer this node's" : why.message());
  return over_;
}

absl::Status ReplicatedStore::Advance(ClusterHead next, std::string blocks) {
  RETURN_IF_ERROR(over_);
  ++next.beat;
  next.bytes += std::ssize(blocks);
  const absl::StatusOr<bool> done = log_.Advance(head_, next, std::move(blocks));
  if (!done.value_or(false)) return Lose(done.status());
  head_ = std::move(next);
  appended_bytes_ = head_.bytes;
  advanced_ = std::chrono::steady_clock::now();
  return absl::OkStatus();
}

// A group that is too large for one append may land in part. None of it has been answered, and
// each entry stands alone.
absl::Status ReplicatedStore::AppendBlocks(std::span<const StoredBlock> blocks) {
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(over_);
  INVARIANT(blocks.front().first_seq == head_.seq + 1);
  std::string records;
  for (const StoredBlock& block : blocks) {
    AppendText(records, block.bytes);
    if (records.size() < kAppendBytes && &block != &blocks.back()) continue;
    ClusterHead next = head_;
    next.seq = block.last_seq;
    next.checksum = static_cast<int64_t>(HeaderOf(block.bytes).checksum);
    RETURN_IF_ERROR(Advance(std::move(next), std::exchange(records, {})));
  }
  return own_->AppendBlocks(blocks);
}

absl::Status ReplicatedStore::ConfirmEnd() {
  const absl::StatusOr<std::optional<ClusterHead>> now = log_.ReadHead();
  const std::scoped_lock lock(mutex_);
  const bool same =
      now.ok() && now->has_value() && (*now)->term == head_.term && (*now)->seq == head_.seq;
  return same ? over_ : Lose(now.status());
}

absl::Status ReplicatedStore::Beat(std::chrono::milliseconds interval) {
  const auto fresh = [&] { return std::chrono::steady_clock::now() - advanced_.load() < interval; };
  if (fresh()) return absl::OkStatus();
  const std::scoped_lock lock(mutex_);
  return fresh() ? over_ : Advance(head_);
}

void ReplicatedStore::EndTerm() {
  const std::scoped_lock lock(mutex_);
  ClusterHead vacant = head_;
  vacant.node = 0;
  vacant.address = vacant.term = "";
  Advance(std::move(vacant)).IgnoreError();  // The standbys then wait out the lease.
  Lose(absl::AbortedError("this node has given up the lead")).IgnoreError();
}

std::string_view ReplicatedStore::Obstacle() {
  return log_bytes() < max_log_bytes_
             ? ""
             : "the cluster's log is full, as no standby has it on disk or etcd can't be compacted";
}

}  // namespace hotledger
