#include "storage/backup/history_source.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/check.h"

namespace hotledger {

absl::StatusOr<std::vector<ObjectInfo>> HistorySource::Snapshots(Seq first_seq, Seq last_seq) {
  ASSIGN_OR_RETURN(std::vector<ObjectInfo> snapshots,
                   ListTables(objects(), kSnapshotFolder, first_seq));
  std::erase_if(snapshots, [&](const ObjectInfo& one) { return SeqsOf(one).last_seq > last_seq; });
  return snapshots;
}

absl::StatusOr<HistoryBase> HistorySource::BaseAt(Seq seq) {
  if (seq == 0) return HistoryBase{};
  ASSIGN_OR_RETURN(const std::vector<ObjectInfo> found, Snapshots(seq, seq));
  if (found.empty()) {
    if (extent_.node_base) return absl::NotFoundError("the ledger has deleted its snapshot");
    return objects().Damage(kSnapshotFolder, fmt::format("is missing the one at seq {}", seq));
  }
  ASSIGN_OR_RETURN(const auto snapshot, Snapshot::Open(objects(), found.front()));
  return BaseOf(*snapshot);
}

absl::StatusOr<HistoryDigest> HistorySource::DigestAt(Seq seq) {
  if (seq > 0 && seq < extent_.start_seq) return HistoryGone(seq);
  if (seq > extent_.start_seq) {
    ASSIGN_OR_RETURN(const std::optional<SealedSegment> segment, SegmentWith(seq));
    if (segment) return segment->DigestAt(seq);
  }
  ASSIGN_OR_RETURN(const HistoryBase base, BaseAt(std::min(seq, extent_.start_seq)));
  HistoryDigest digest = base.digest;
  const auto visit = [&](std::string_view block, const JournalPoint& before) {
    if (seq - before.seq <= kMostBlockEntries) digest = ExtendDigest(before.digest, block, seq);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(Read(PointOf(base), seq, visit).status());
  return digest;
}

absl::Status CopySnapshot(ObjectStore& from, const ObjectInfo& snapshot, ObjectStore& to) {
  ASSIGN_OR_RETURN(const auto opened, Snapshot::Open(from, snapshot));
  ASSIGN_OR_RETURN(const std::vector<ObjectInfo> held, ListTables(to, kKeptFolder));
  for (const ObjectInfo& kept : opened->header().kept) {
    if (std::ranges::binary_search(held, kept.name, {}, &ObjectInfo::name)) continue;
    RETURN_IF_ERROR(CopyTable(from, kept, to));
  }
  return CopyTable(from, snapshot, to);
}

}  // namespace hotledger
