#include "engine/history/archive_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/base/check.h"
#include "engine/history/archive_label.h"
#include "engine/history/segment.h"
#include "engine/history/snapshot.h"

namespace hotledger {

absl::StatusOr<Seq> HeadSeq(JournalStore& journal) {
  std::string block;
  ASSIGN_OR_RETURN(const bool any, journal.FindBlock(std::numeric_limits<Seq>::max(), block));
  return any && block.size() > sizeof(BlockHeader) ? LastSeqOf(block) : 0;
}

absl::Status ForeignArchive(const ObjectStore& archive, std::string_view why) {
  return absl::FailedPreconditionError(
      fmt::format("{} can't be this ledger's archive: {}; name the right archive, or an empty one",
                  archive.location(), why));
}

absl::Status ArchiveCheck::CheckLabel() {
  ASSIGN_OR_RETURN(std::optional<Identity> label, ReadArchiveLabel(archive_));
  if (!label && label_format_ != 0) return archive_.Damage(kArchiveLabel, "has disappeared");
  for (const std::string_view folder : {std::string_view(), kSegmentFolder, kTailFolder}) {
    if (label) break;
    ASSIGN_OR_RETURN(const std::vector<ObjectInfo> any, archive_.List(folder, "", 1));
    if (any.empty()) continue;
    // Another node may just have started the archive.
    ASSIGN_OR_RETURN(label, ReadArchiveLabel(archive_));
    if (!label) {
      return ForeignArchive(archive_,
                            fmt::format("it has no LABEL, but holds {}", any.front().name));
    }
  }
  if (!label) return absl::OkStatus();
  if (const uint64_t own = journal_.identity().ledger; label->ledger != own) {
    return ForeignArchive(archive_, fmt::format("it belongs to another ledger, {}, and this is {}",
                                                label->ledger, own));
  }
  if (label->history != journal_.identity().history) {
    return absl::FailedPreconditionError(fmt::format("{} can't be this ledger's archive: {}",
                                                     archive_.location(),
                                                     ClaimAdvice(archive_.location())));
  }
  label_format_ = label->format;
  return absl::OkStatus();
}

absl::Status ArchiveCheck::Run(bool may_lag) {
  RETURN_IF_ERROR(CheckLabel());
  // Another node may merge away a small segment between the listing and the reading.
  constexpr int kAttempts = 3;
  absl::Status status;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const Seq base = journal_.base()->seq;
    RETURN_IF_ERROR(extent_.Survey(archive_));
    ASSIGN_OR_RETURN(const Seq head, HeadSeq(journal_));
    if (!extent_.empty() && extent_.furthest_seq < base) {
      return ForeignArchive(
          archive_, fmt::format("it ends at seq {}, which would leave a gap, as this node's "
                                "history starts after seq {}",
                                extent_.furthest_seq, base));
    }
    status = CompareLatest(head);
    if (absl::IsNotFound(status)) continue;
    RETURN_IF_ERROR(status);
    if (extent_.furthest_seq > head && !may_lag) {
      return ForeignArchive(archive_,
                            fmt::format("it holds another history, which reaches seq {}, while "
                                        "this one ends at seq {}",
                                        extent_.furthest_seq, head));
    }
    compared_seq_ = extent_.start_seq > head ? 0 : head;
    return extent_.end_seq < base ? extent_.CheckWhole(archive_) : absl::OkStatus();
  }
  return status;
}

// A block's checksum covers all history before it, so the latest objects speak for the rest.
absl::Status ArchiveCheck::CompareLatest(Seq head) {
  std::vector<ObjectInfo> latest(extent_.last_segments.begin(), extent_.last_segments.end());
  if (!latest.empty() && SeqsOf(latest.front()).first_seq > head) {
    // A standby that is this far behind compares the segment that it has reached.
    ASSIGN_OR_RETURN(latest, ListTables(archive_, kSegmentFolder, head, latest.size()));
  }
  latest.insert(latest.end(), extent_.tail.begin(), extent_.tail.end());
  std::set<std::string> compared;
  for (const ObjectInfo& object : latest) {
    if (!compared_.contains(object.name)) RETURN_IF_ERROR(CompareSegment(object, head));
    if (SeqsOf(object).last_seq <= head) compared.insert(object.name);
  }
  compared_ = std::move(compared);
  if (extent_.start_seq == 0 || extent_.start_seq > head || extent_.end_seq > extent_.start_seq) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const auto first, ListTables(archive_, kSnapshotFolder, extent_.start_seq, 1));
  if (first.empty()) return archive_.Damage(kSnapshotFolder, "has lost its first snapshot");
  ASSIGN_OR_RETURN(const auto snapshot, Snapshot::Open(archive_, first.front()));
  const HistoryBase start = BaseOf(*snapshot);
  return CompareBlock(start.seq, HeaderOf(start.block).checksum, first.front());
}

absl::Status ArchiveCheck::CompareSegment(const ObjectInfo& object, Seq head) {
  if (SeqsOf(object).first_seq > head) return absl::OkStatus();
  ASSIGN_OR_RETURN(const SealedSegment segment,
                   SealedSegment::Open(archive_, object, journal_.identity().ledger));
  const JournalPoint& end = segment.header.after;
  if (end.seq <= head) return CompareBlock(end.seq, end.checksum, object);
  std::string block;
  RETURN_IF_ERROR(segment.ReadBlock(head, block));
  return CompareBlock(head, HeaderOf(block).checksum, object);
}

absl::Status ArchiveCheck::CompareBlock(Seq seq, uint64_t checksum, const ObjectInfo& object) {
  if (seq < journal_.base()->seq) return absl::OkStatus();
  std::string own;
  ASSIGN_OR_RETURN(const bool found, journal_.FindBlock(seq, own));
  if (found && own.size() > sizeof(BlockHeader) && HeaderOf(own).checksum == checksum) {
    return absl::OkStatus();
  }
  return ForeignArchive(
      archive_, fmt::format("it holds another history, as {} differs at seq {}", object.name, seq));
}

void ArchiveCheck::NoteUpload(const ObjectInfo& segment) {
  extent_.Add(segment);
  compared_.insert(segment.name);
  compared_seq_ = std::max(compared_seq_, SeqsOf(segment).last_seq);
}

}  // namespace hotledger
