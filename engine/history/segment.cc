#include "engine/history/segment.h"

#include <algorithm>
#include <utility>

#include "engine/base/check.h"
#include "engine/journal/packed_block.h"

namespace hotledger {

JournalPoint JournalPoint::After(std::string_view block, const HistoryDigest& digest) {
  if (block.empty()) return {};
  return {LastSeqOf(block), HeaderOf(block).checksum, digest};
}

absl::Status DigestChain::Add(std::string_view block) {
  RETURN_IF_ERROR(chain_.Add(block));
  end_ = {chain_.last_seq(), chain_.checksum(), ExtendDigest(end_.digest, block)};
  return absl::OkStatus();
}

absl::Status SegmentWriter::Add(std::string_view block) {
  const bool first = empty();
  RETURN_IF_ERROR(chain_.Add(block));
  const BlockHeader header = HeaderOf(block);
  if (first) header_.first_time = header.time;
  header_.last_time = header.time;
  const PackedBlock packed = Packed(block, packed_);
  table_.Add(header.first_seq, packed.bytes, packed.compact);
  block_bytes_ += block.size();
  return absl::OkStatus();
}

TableWriter::Finished SegmentWriter::Finish(std::string_view folder) && {
  INVARIANT(!empty());
  header_.after = end();
  return std::move(table_).Finish(folder, {start().seq + 1, end().seq}, BytesOf(header_));
}

absl::StatusOr<SealedSegment> SealedSegment::Open(ObjectStore& store, const ObjectInfo& object,
                                                  uint64_t ledger) {
  ASSIGN_OR_RETURN(std::shared_ptr<const Table> table, Table::Open(store, object));
  if (table->header().size() != sizeof(SegmentHeader)) {
    return store.Damage(object.name, "is not a segment");
  }
  const auto header = LoadFixed<SegmentHeader>(table->header().data());
  const TableName seqs = SeqsOf(object);
  if (header.before.seq != seqs.first_seq - 1 || header.after.seq != seqs.last_seq) {
    return store.Damage(object.name, "does not hold the seqs in its name");
  }
  if (header.ledger != ledger) return store.Damage(object.name, "belongs to another ledger");
  return SealedSegment{std::move(table), header};
}

absl::Status SealedSegment::ReadBlock(Seq seq, std::string& block) const {
  ASSIGN_OR_RETURN(const std::optional<int64_t> found, table->Find(seq, block));
  Unpack(block);
  if (found && block.size() > sizeof(BlockHeader)) return absl::OkStatus();
  return table->Damage("lacks a block that its name promises");
}

absl::Status SealedSegment::ScanBlocks(Seq first_seq, Seq last_seq, const VisitBytes& visit) const {
  std::string buffer;
  return table->Scan(first_seq, last_seq, [&](int64_t key, std::string_view packed) {
    const std::string_view block = Unpacked(packed, buffer);
    const bool sound = block.size() > sizeof(BlockHeader) && HeaderOf(block).first_seq == key;
    return sound ? visit(block) : table->Damage("holds a malformed block");
  });
}

absl::StatusOr<HistoryDigest> SealedSegment::DigestAt(Seq seq) const {
  if (seq == header.after.seq) return header.after.digest;
  HistoryDigest digest = header.before.digest;
  RETURN_IF_ERROR(ScanBlocks(1, seq, [&](std::string_view block) {
    digest = ExtendDigest(digest, block, seq);
    return absl::OkStatus();
  }));
  return digest;
}

std::optional<SealedSegment> SegmentCache::Find(Seq seq) {
  const MutexLock lock(mutex_);
  const auto found = std::find_if(segments_.begin(), segments_.end(),
                                  [&](const SealedSegment& segment) { return segment.Holds(seq); });
  if (found == segments_.end()) return std::nullopt;
  segments_.splice(segments_.begin(), segments_, found);
  return *found;
}

void SegmentCache::Add(const SealedSegment& segment) {
  constexpr size_t kMostSegments = 128;
  const MutexLock lock(mutex_);
  segments_.push_front(segment);
  if (segments_.size() > kMostSegments) segments_.pop_back();
}

void SegmentCache::Forget(const ObjectInfo& object) {
  const MutexLock lock(mutex_);
  segments_.remove_if(
      [&](const SealedSegment& segment) { return segment.table->object() == object; });
}

}  // namespace hotledger
