#include "engine/history/sealed_history.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/base/check.h"

namespace hotledger {
namespace {

// The BASE object is a checksum of this struct, seeded with the ledger's id, and then the struct.
struct StoredBase {
  std::string_view snapshot{};
  int64_t snapshot_size = 0;
  std::string_view digest{};
  std::string_view block{};
};
BOOST_DESCRIBE_STRUCT(StoredBase, (), (snapshot, snapshot_size, digest, block))

}  // namespace

absl::Status SealedHistory::LoadBase(HistoryBase& base) const {
  const absl::StatusOr<std::string> bytes = local_.Get(kBaseObject, 0, ObjectStore::kWhole);
  if (absl::IsNotFound(bytes.status())) return absl::OkStatus();
  RETURN_IF_ERROR(bytes.status());
  const std::string_view body =
      std::string_view(*bytes).substr(std::min(sizeof(uint64_t), bytes->size()));
  StoredBase stored;
  if (body.empty() || LoadFixed<uint64_t>(bytes->data()) != Hash(body, ledger_) ||
      !Decode(body, stored) || stored.digest.size() != sizeof(HistoryDigest) ||
      stored.block.size() <= sizeof(BlockHeader)) {
    return local_.Damage(kBaseObject, "fails its checksum, or belongs to another ledger");
  }
  base = {LastSeqOf(stored.block),
          {std::string(stored.snapshot), stored.snapshot_size},
          LoadFixed<HistoryDigest>(stored.digest.data()),
          std::string(stored.block)};
  return absl::OkStatus();
}

absl::Status SealedHistory::Load() {
  HistoryBase base;
  RETURN_IF_ERROR(LoadBase(base));
  ASSIGN_OR_RETURN(const std::vector<ObjectInfo> segments, ListTables(local_, kSegmentFolder));
  Seq end = base.seq;
  for (const ObjectInfo& segment : segments) {
    const TableName seqs = SeqsOf(segment);
    if (seqs.last_seq <= base.seq) continue;
    if (seqs.first_seq > end + 1) return Missing(end + 1, seqs.first_seq - 1);
    if (seqs.first_seq <= end && end > base.seq) {
      return local_.Damage(segment.name, "overlaps the segment before it");
    }
    end = seqs.last_seq;
  }
  JournalPoint point = JournalPoint::After(base.block, base.digest);
  if (end > base.seq) {
    ASSIGN_OR_RETURN(const SealedSegment last,
                     SealedSegment::Open(local_, segments.back(), ledger_));
    point = last.header.after;
  }
  const MutexLock lock(mutex_);
  base_ = std::make_shared<const HistoryBase>(std::move(base));
  segments_.assign(segments.begin(), segments.end());
  MoveEnd(point);
  return absl::OkStatus();
}

absl::Status SealedHistory::Missing(Seq first, Seq last) const {
  return JournalDamage(first, fmt::format("{}/{} is missing what holds seqs {} to {}{}",
                                          local_.location(), kSegmentFolder, first, last,
                                          first == 1 ? ", or BASE is missing beside it" : ""));
}

std::shared_ptr<const HistoryBase> SealedHistory::base() const {
  const MutexLock lock(mutex_);
  return base_;
}

JournalPoint SealedHistory::end() const {
  const MutexLock lock(mutex_);
  return end_;
}

void SealedHistory::MoveEnd(const JournalPoint& point) {
  if (point.seq <= end_.seq) return;
  end_ = point;
  end_seq_ = point.seq;
}

std::optional<ObjectInfo> SealedHistory::FirstReaching(Seq seq) const {
  const std::string before = NameBefore(kSegmentFolder, seq);
  const MutexLock lock(mutex_);
  const auto found =
      std::partition_point(segments_.begin(), segments_.end(),
                           [&](const ObjectInfo& segment) { return segment.name < before; });
  return found == segments_.end() ? std::nullopt : std::optional(*found);
}

absl::StatusOr<bool> SealedHistory::WithSegment(
    Seq seq, const std::function<absl::Status(const SealedSegment&)>& use) {
  std::optional<SealedSegment> segment = cache_.Find(seq);
  const std::optional<ObjectInfo> object = segment ? segment->table->object() : FirstReaching(seq);
  if (seq <= base()->seq) return false;
  INVARIANT(object.has_value());
  const absl::Status status = [&] {
    if (!segment) {
      ASSIGN_OR_RETURN(segment, SealedSegment::Open(local_, *object, ledger_));
      cache_.Add(*segment);
    }
    return use(*segment);
  }();
  if (status.ok()) return true;
  if (!absl::IsNotFound(status)) return status;
  if (SeqsOf(*object).last_seq <= base()->seq) return false;
  return local_.Damage(object->name, "is missing");
}

absl::Status SealedHistory::SetBase(const HistoryBase& base) {
  const std::string body =
      Encode(StoredBase{base.snapshot.name, base.snapshot.size, BytesOf(base.digest), base.block});
  RETURN_IF_ERROR(local_.Put(kBaseObject, std::string(BytesOf(Hash(body, ledger_))) + body));
  const MutexLock lock(mutex_);
  base_ = std::make_shared<const HistoryBase>(base);
  MoveEnd(JournalPoint::After(base.block, base.digest));
  return absl::OkStatus();
}

absl::Status SealedHistory::Add(SegmentWriter writer) {
  const JournalPoint end = writer.end();
  const TableWriter::Finished segment = std::move(writer).Finish();
  RETURN_IF_ERROR(local_.Put(segment.name, segment.bytes));
  const MutexLock lock(mutex_);
  segments_.push_back(segment.object());
  MoveEnd(end);
  return absl::OkStatus();
}

absl::StatusOr<bool> SealedHistory::DeleteOnePassed() {
  MutexLock lock(mutex_);
  if (segments_.empty() || SeqsOf(segments_.front()).last_seq > base_->seq) return false;
  const ObjectInfo passed = std::move(segments_.front());
  segments_.pop_front();
  lock.Unlock();
  cache_.Forget(passed);
  RETURN_IF_ERROR(local_.Delete(passed.name));
  return true;
}

}  // namespace hotledger
