#include "engine/history/archiver.h"

#include <algorithm>
#include <utility>

#include "engine/base/check.h"
#include "engine/history/archive_label.h"

namespace hotledger {
namespace {

// A segment in `tail/` that another holds all of, and more, or that `segments/` has passed.
const ObjectInfo* FindCovered(const ArchiveExtent& extent) {
  std::vector<TableName> seqs;
  seqs.reserve(extent.tail.size());
  for (const ObjectInfo& object : extent.tail) seqs.push_back(SeqsOf(object));
  for (size_t i = 0; i < seqs.size(); ++i) {
    const TableName& inner = seqs[i];
    const auto covers = [&](const TableName& outer) {
      return outer.first_seq <= inner.first_seq && inner.last_seq <= outer.last_seq &&
             outer.last_seq - outer.first_seq > inner.last_seq - inner.first_seq;
    };
    if (inner.last_seq <= extent.segments_end || std::any_of(seqs.begin(), seqs.end(), covers)) {
      return &extent.tail[i];
    }
  }
  return nullptr;
}

// Finds the oldest of the last segments in `tail/` that are worth merging. They must be many, and
// the oldest must be a small part of them, so that each block is uploaded only a few times.
const ObjectInfo* FindMergeStart(const ArchiveExtent& extent, int64_t most_bytes) {
  constexpr size_t kFewestMerged = 16;
  const ObjectInfo* start = nullptr;
  int64_t bytes = 0;
  for (size_t count = 1; count <= extent.tail.size(); ++count) {
    const ObjectInfo& oldest = extent.tail[extent.tail.size() - count];
    bytes += oldest.size;
    if (bytes > most_bytes) break;
    if (count >= kFewestMerged && oldest.size <= bytes / 4) start = &oldest;
  }
  return start;
}

}  // namespace

Archiver::Clock::duration Archiver::Observe(Seq head, Clock::time_point now) {
  const MutexLock lock(mutex_);
  return lag_.Observe(head, now);
}

void Archiver::FillGauges(Clock::time_point now, HistoryGauges& gauges) {
  const bool timed = now != Clock::time_point();
  const Seq head = timed ? HeadSeq(journal_).value_or(0) : 0;
  const MutexLock lock(mutex_);
  gauges.has_archive = true;
  gauges.archived_seq = lag_.archived_seq();
  gauges.archive_problem = problem_;
  gauges.archive_begun_after = begun_after_;
  if (!timed) return;
  gauges.archive_lag =
      std::chrono::duration_cast<std::chrono::milliseconds>(lag_.Observe(head, now));
}

bool Archiver::Step(Clock::time_point now) {
  if (const bool leading = leading_; std::exchange(led_, leading) != leading) {
    checked_at_.reset();
    retry_at_.reset();
  }
  if (retry_at_ && now < *retry_at_) return false;
  const absl::StatusOr<bool> worked = Work(now);
  const MutexLock lock(mutex_);
  problem_ = std::string(worked.status().message());
  if (worked.ok()) return *worked;
  // An archive that is away still holds what it did. One that is refused or damaged may not.
  if (absl::IsFailedPrecondition(worked.status()) ||
      (absl::IsDataLoss(worked.status()) && IsArchiveFailure(worked.status()))) {
    lag_.SetArchived(0);
  }
  checked_at_.reset();
  retry_at_ = now + tuning_.upload_every / 4;
  return false;
}

absl::StatusOr<bool> Archiver::Work(Clock::time_point now) {
  constexpr int kIdleSlowdown = 15;  // Requests to S3 cost money.
  ASSIGN_OR_RETURN(const Seq head, HeadSeq(journal_));
  Observe(head, now);
  const Seq archived_before = check_.archived_seq();
  const auto check_every = tuning_.upload_every * (head > archived_before ? 1 : kIdleSlowdown);
  if (!checked_at_ || now - *checked_at_ >= check_every) {
    RETURN_IF_ERROR(check_.Run(/*may_lag=*/!led_));
    checked_at_ = now;
    const MutexLock lock(mutex_);
    lag_.SetArchived(check_.archived_seq());
  }
  if (!led_) return check_.archived_seq() > archived_before;
  return Upload(head, /*due=*/Observe(head, now) >= tuning_.upload_every);
}

absl::StatusOr<bool> Archiver::Upload(Seq head, bool due) {
  const ArchiveExtent& extent = check_.extent();
  if (!check_.has_current_label()) {
    RETURN_IF_ERROR(WriteArchiveLabel(archive_, journal_.identity()));
    checked_at_.reset();
    return true;
  }
  if (const auto base = sealed_.base(); extent.empty() && base->seq > 0) {
    ASSIGN_OR_RETURN(const bool done, snapshots_.Upload(base->snapshot));
    if (done) checked_at_.reset();
    const MutexLock lock(mutex_);
    begun_after_ = base->seq;
    return true;
  }
  // Blocks and snapshots take turns, so that neither a backlog nor a failure holds up the other.
  for (int turn = 0; turn < 2; ++turn) {
    const bool snapshots = std::exchange(snapshots_turn_, !snapshots_turn_);
    ASSIGN_OR_RETURN(const bool worked,
                     snapshots ? snapshots_.Step(extent.start_seq, check_.archived_seq())
                               : UploadBlocks(head, due));
    if (worked) return true;
  }
  return TidyTail();
}

absl::StatusOr<bool> Archiver::UploadBlocks(Seq head, bool due) {
  const ArchiveExtent& extent = check_.extent();
  const Seq after = extent.segments_end;
  if (const std::optional<ObjectInfo> sealed = sealed_.FirstReaching(after + 1)) {
    const TableName seqs = SeqsOf(*sealed);
    if (seqs.first_seq == after + 1) {
      const absl::Status copied = CopyTable(sealed_.store(), *sealed, archive_);
      if (absl::IsNotFound(copied) && seqs.last_seq <= sealed_.base()->seq) return true;
      RETURN_IF_ERROR(copied);
      NoteUpload(*sealed);
    } else {
      // Another node cut the last segment, or the base has passed blocks that were never sealed.
      RETURN_IF_ERROR(
          Cut(after, seqs.first_seq > after ? seqs.first_seq - 1 : seqs.last_seq, kSegmentFolder));
    }
    return true;
  }
  if (!due || head <= extent.end_seq) return false;
  RETURN_IF_ERROR(Cut(extent.end_seq, head, kTailFolder));
  return true;
}

absl::StatusOr<bool> Archiver::TidyTail() {
  const ArchiveExtent& extent = check_.extent();
  if (const ObjectInfo* covered = FindCovered(extent)) {
    RETURN_IF_ERROR(archive_.Delete(covered->name));
    check_.NoteDeletion(*covered);
    return true;
  }
  if (extent.end_seq < extent.furthest_seq) return false;

  // A slow ledger's base may pass every block before it is sealed, so only `tail/` ever has it.
  const auto full_bytes = static_cast<int64_t>(tuning_.segment_bytes / 4);
  const Seq base = std::min(sealed_.base()->seq, extent.end_seq);
  int64_t passed_bytes = 0;
  for (const ObjectInfo& object : extent.tail) {
    if (SeqsOf(object).last_seq <= base) passed_bytes += object.size;
  }
  if (passed_bytes > full_bytes) {
    RETURN_IF_ERROR(Cut(extent.segments_end, base, kSegmentFolder));
    return true;
  }

  const ObjectInfo* const start = FindMergeStart(extent, full_bytes);
  if (start == nullptr) return false;
  RETURN_IF_ERROR(Cut(SeqsOf(*start).first_seq - 1, extent.end_seq, kTailFolder));
  return true;
}

// Makes and uploads a segment of the blocks after `after`, up to `last`. If they are more than a
// full segment, it adds one full segment to `segments/` instead.
absl::Status Archiver::Cut(Seq after, Seq last, std::string_view folder) {
  const auto start_at = [&](std::string_view block) -> absl::StatusOr<JournalPoint> {
    if (after == last_cut_.seq) return last_cut_;
    if (block.size() <= sizeof(BlockHeader))
      return JournalDamage(after + 1, "a block is cut short");
    ASSIGN_OR_RETURN(const HistoryDigest digest, journal_.DigestAt(after));
    return JournalPoint{after, HeaderOf(block).previous, digest};
  };
  std::optional<SegmentWriter> writer;
  const auto is_full = [&] { return writer->block_bytes() >= tuning_.segment_bytes; };
  const absl::Status scanned = journal_.ScanBlocks(after + 1, last, [&](std::string_view block) {
    if (!writer) {
      ASSIGN_OR_RETURN(const JournalPoint start, start_at(block));
      writer.emplace(journal_.identity().ledger, start);
    }
    RETURN_IF_ERROR(writer->Add(block));
    return is_full() ? absl::CancelledError() : absl::OkStatus();
  });
  if (!writer || !is_full()) RETURN_IF_ERROR(scanned);
  if (!writer) return JournalDamage(after + 1, "entries are missing");
  if (is_full()) {
    const Seq segments_end = check_.extent().segments_end;
    if (after > segments_end) return Cut(segments_end, last, kSegmentFolder);
    folder = kSegmentFolder;
  }
  const JournalPoint end = writer->end();
  const TableWriter::Finished segment = std::move(*writer).Finish(folder);
  RETURN_IF_ERROR(archive_.Put(segment.name, segment.bytes));
  last_cut_ = end;
  NoteUpload(segment.object());
  return absl::OkStatus();
}

void Archiver::NoteUpload(const ObjectInfo& segment) {
  check_.NoteUpload(segment);
  // The segment may have closed a gap, in which case the archive reaches further than it does.
  if (check_.extent().end_seq < check_.extent().furthest_seq) checked_at_.reset();
  const MutexLock lock(mutex_);
  lag_.SetArchived(check_.archived_seq());
}

}  // namespace hotledger
