#include "engine/history/archive_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/check.h"
#include "engine/history/tiered_journal.h"

namespace hotledger {

absl::StatusOr<std::optional<ObjectInfo>> ArchiveReader::Locate(Seq seq) {
  // Where segments overlap, the first that reaches `seq` may start after it.
  constexpr size_t kCandidates = 256;
  for (const std::string_view folder : {kSegmentFolder, kTailFolder}) {
    ASSIGN_OR_RETURN(const auto tables, ListTables(store_, folder, seq, kCandidates));
    for (const ObjectInfo& table : tables) {
      if (SeqsOf(table).first_seq <= seq) return table;
    }
  }
  return std::nullopt;
}

absl::Status ArchiveReader::Lacks(Seq seq) {
  ASSIGN_OR_RETURN(const Seq start, ArchiveStart(store_));
  if (seq <= start) return HistoryGone(seq);
  return store_.Damage(kSegmentFolder,
                       fmt::format("is missing the segment that holds seq {}", seq));
}

absl::Status ArchiveReader::WithSegment(
    Seq seq, const std::function<absl::Status(const SealedSegment&)>& use) {
  constexpr int kAttempts = 4;
  std::optional<ObjectInfo> object;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::optional<SealedSegment> segment = cache_.Find(seq);
    if (segment) {
      --attempt;  // The cache may hold several that have gone, and each is tried only once.
    } else {
      ASSIGN_OR_RETURN(object, Locate(seq));
      if (!object) continue;
      absl::StatusOr<SealedSegment> opened = SealedSegment::Open(store_, *object, ledger_);
      if (absl::IsNotFound(opened.status())) continue;
      RETURN_IF_ERROR(opened.status());
      cache_.Add(segment.emplace(*std::move(opened)));
    }
    absl::Status status = use(*segment);
    if (!absl::IsNotFound(status)) return status;
    cache_.Forget(segment->table->object());
  }
  return object ? store_.Damage(object->name, "is listed, but can't be found") : Lacks(seq);
}

absl::Status ArchiveReader::ReadBlock(Seq seq, std::string& block) {
  return WithSegment(seq,
                     [&](const SealedSegment& segment) { return segment.ReadBlock(seq, block); });
}

absl::StatusOr<JournalPoint> ArchiveReader::Read(const JournalPoint& start, Seq last_seq,
                                                 const VisitBlock& visit) {
  DigestChain chain(ledger_, start);
  absl::Status visited;  // Kept apart, as a visitor's kNotFound is not the archive's.
  const auto read = [&](const SealedSegment& segment) {
    const Table& table = *segment.table;
    const auto differs = [&](const JournalPoint& point) {
      return point.seq == chain.end().seq && point != chain.end();
    };
    if (differs(segment.header.before)) {
      return table.Damage("does not follow the history before it");
    }
    const absl::Status scanned =
        segment.ScanBlocks(chain.end().seq + 1, last_seq, [&](std::string_view block) {
          const JournalPoint before = chain.end();
          if (const absl::Status added = chain.Add(block); !added.ok()) {
            return table.Damage(fmt::format("does not fit: {}", std::string(added.message())));
          }
          return visited = visit(block, before);
        });
    if (!visited.ok()) return absl::OkStatus();
    RETURN_IF_ERROR(scanned);
    if (chain.end().seq < std::min(last_seq, segment.header.after.seq) ||
        differs(segment.header.after)) {
      return table.Damage("does not match its header, or the history before it");
    }
    return absl::OkStatus();
  };
  while (chain.end().seq < last_seq) {
    RETURN_IF_ERROR(WithSegment(chain.end().seq + 1, read));
    RETURN_IF_ERROR(visited);
  }
  return chain.end();
}

absl::StatusOr<HistoryDigest> ArchiveReader::DigestAt(Seq seq) {
  HistoryDigest digest{};
  if (seq == 0) return digest;
  RETURN_IF_ERROR(WithSegment(seq, [&](const SealedSegment& segment) {
    ASSIGN_OR_RETURN(digest, segment.DigestAt(seq));
    return absl::OkStatus();
  }));
  return digest;
}

}  // namespace hotledger
