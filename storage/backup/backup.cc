#include "storage/backup/backup.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/history/archive_label.h"
#include "storage/archive/folder_objects.h"
#include "storage/backup/format1_backup.h"
#include "storage/backup/node_objects.h"
#include "storage/files.h"
#include "storage/small_files.h"

namespace hotledger {
namespace {

// Whether a first run that was interrupted before it wrote the label could have left this file.
bool IsLeftOver(std::string_view name) {
  return name == kBackupRangeObject || name.starts_with(".partial-") || name == "lost+found";
}

// Fails unless `names`, the contents of a place without a label, may be written over.
absl::Status CheckUnused(const std::vector<std::string>& names, const std::string& location) {
  const bool interrupted_format_1 = std::ranges::count(names, "BACKUP.new") != 0;
  for (const std::string& name : names) {
    if (IsLeftOver(name) || (interrupted_format_1 && IsFormat1File(name))) continue;
    return absl::InvalidArgumentError(
        fmt::format("{} is not a backup, and is not empty: it holds {}", location, name));
  }
  return absl::OkStatus();
}

// Where a copy ends, after a check of all that it holds.
absl::StatusOr<JournalPoint> CheckedEnd(HistorySource& copy, const BackupOptions& options) {
  const HistorySource::Extent& extent = copy.extent();
  RETURN_IF_ERROR(CheckStoredCopy(copy, extent.start_seq, options.check, options.progress));
  if (extent.last_seq == extent.start_seq) {
    ASSIGN_OR_RETURN(const HistoryBase base, copy.BaseAt(extent.start_seq));
    return PointOf(base);
  }
  ASSIGN_OR_RETURN(const std::optional<SealedSegment> last, copy.SegmentWith(extent.last_seq));
  if (last) return last->header.after;
  return copy.Read({}, extent.last_seq,
                   [](std::string_view, const JournalPoint&) { return absl::OkStatus(); });
}

// Checks that `ledger` has the block that ends at `end`, or the one that follows it.
absl::Status CheckContinues(Ledger& ledger, Seq last_seq, const JournalPoint& end,
                            const std::string& location) {
  if (end.seq == 0) return absl::OkStatus();
  const bool has_more = last_seq > end.seq;
  const auto piece = FetchPiece(ledger, Blocks{end.seq + (has_more ? 1 : 0)});
  if (IsHistoryGone(piece.status())) {
    return absl::InvalidArgumentError(fmt::format(
        "{} can't be continued, as that would leave a gap: it ends at seq {}, and the ledger has "
        "dropped the entries that follow. Keep it, back up to a new place, and from then on back "
        "up "
        "more often than `history_ms`. If a folder's ledger has an archive, pass --archive instead",
        location, end.seq));
  }
  RETURN_IF_ERROR(piece.status());
  if (const std::string_view block = Reader((*piece)->blocks).Record();
      block.size() > sizeof(BlockHeader) &&
      (has_more ? HeaderOf(block).previous : HeaderOf(block).checksum) == end.checksum) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      fmt::format("{} holds entries that this ledger lacks, as it would after a restore to an "
                  "earlier point; keep it, and back up to a new place",
                  location));
}

// Writes the blocks of `source` after `start` as segments, and returns where they end.
absl::StatusOr<JournalPoint> WriteSegments(HistorySource& source, const JournalPoint& start,
                                           ObjectStore& backup, const BackupOptions& options) {
  const HistorySource::Extent& extent = source.extent();
  SegmentWriter writer(extent.identity.ledger, start);
  const auto flush = [&] {
    if (writer.empty()) return absl::OkStatus();
    options.progress(writer.end().seq - start.seq, extent.last_seq - start.seq);
    const TableWriter::Finished segment =
        std::exchange(writer, SegmentWriter(extent.identity.ledger, writer.end())).Finish();
    return backup.Put(segment.name, segment.bytes);
  };
  const auto add = [&](std::string_view block, const JournalPoint& /*before*/) {
    RETURN_IF_ERROR(writer.Add(block));
    return writer.block_bytes() < options.segment_bytes ? absl::OkStatus() : flush();
  };
  RETURN_IF_ERROR(source.Read(start, extent.last_seq, add).status());
  RETURN_IF_ERROR(flush());
  return writer.end();
}

// Rewrites a backup of format 1 in the present format, beside its own files. Those are the ones
// that are read until they are deleted, and a second attempt writes the same objects again.
absl::Status MoveUp(HistorySource& old, ObjectStore& backup, const BackupOptions& options) {
  ASSIGN_OR_RETURN(const JournalPoint end, WriteSegments(old, {}, backup, options));
  return BackupRange{.finished = 1, .last_seq = static_cast<uint64_t>(end.seq)}.Write(backup);
}

absl::Status CopyNewSnapshots(HistorySource& node, Seq start_seq, ObjectStore& backup) {
  ASSIGN_OR_RETURN(const auto snapshots, node.Snapshots(start_seq, node.extent().last_seq));
  ASSIGN_OR_RETURN(const auto held, ListTables(backup, kSnapshotFolder));
  for (const ObjectInfo& snapshot : snapshots) {
    if (std::ranges::count(held, snapshot) != 0) continue;
    // The node may delete a snapshot at any moment. The backup has the blocks that it stood for.
    const absl::Status status = CopySnapshot(node.objects(), snapshot, backup);
    if (!absl::IsNotFound(status)) RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

// Opens what `backup` holds, in either format. Null if it holds nothing yet.
absl::StatusOr<std::unique_ptr<HistorySource>> OpenEarlier(ObjectStore& backup, bool& is_format_1) {
  ASSIGN_OR_RETURN(std::unique_ptr<HistorySource> earlier, OpenFormat1Backup(backup));
  is_format_1 = earlier != nullptr;
  if (is_format_1) return earlier;
  ASSIGN_OR_RETURN(earlier, OpenArchiveSource(backup));
  if (earlier != nullptr) return earlier;
  ASSIGN_OR_RETURN(const std::vector<ObjectInfo> objects, backup.List("", "", SIZE_MAX));
  std::vector<std::string> names;
  names.reserve(objects.size());
  for (const ObjectInfo& object : objects) names.push_back(object.name);
  RETURN_IF_ERROR(CheckUnused(names, backup.location()));
  return nullptr;
}

absl::Status WithAdvice(const absl::Status& status) {
  if (!absl::IsDataLoss(status)) return status;
  return absl::DataLossError(std::string(status.message()) +
                             "; this backup was not extended, so back up to a new place");
}

}  // namespace

absl::StatusOr<BackupReport> Backup(Ledger& ledger, ObjectStore& backup,
                                    const BackupOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<HistorySource> node, OpenNodeSource(ledger));
  const HistorySource::Extent& extent = node->extent();
  bool is_format_1 = false;
  ASSIGN_OR_RETURN(const auto earlier, OpenEarlier(backup, is_format_1));
  BackupReport report;
  JournalPoint end;
  if (earlier == nullptr) {
    RETURN_IF_ERROR(BackupRange().Write(backup));
    RETURN_IF_ERROR(WriteArchiveLabel(backup, extent.identity));
  } else {
    if (earlier->extent().identity.ledger != extent.identity.ledger) {
      return absl::InvalidArgumentError(backup.location() + " holds the backup of another ledger");
    }
    const absl::StatusOr<JournalPoint> checked = CheckedEnd(*earlier, options);
    RETURN_IF_ERROR(WithAdvice(checked.status()));
    end = *checked;
    report.start_seq = earlier->extent().start_seq;
    RETURN_IF_ERROR(CheckContinues(ledger, extent.last_seq, end, backup.location()));
    if (is_format_1) {
      RETURN_IF_ERROR(WriteArchiveLabel(backup, extent.identity));
      RETURN_IF_ERROR(MoveUp(*earlier, backup, options));
    } else if (earlier->extent().identity.history != extent.identity.history) {
      return absl::InvalidArgumentError(fmt::format("{} can't be continued: {}", backup.location(),
                                                    ClaimAdvice(backup.location())));
    }
  }
  RETURN_IF_ERROR(DeleteFormat1Backup(backup));

  if (end.seq == 0 && extent.start_seq > 0) {
    if (!extent.archive_failure.ok()) {
      return absl::UnavailableError(
          "the ledger's oldest entries can't be read, so the backup would lack them: " +
          std::string(extent.archive_failure.message()));
    }
    ASSIGN_OR_RETURN(const HistoryBase base, node->BaseAt(extent.start_seq));
    RETURN_IF_ERROR(BackupRange().Write(backup));
    RETURN_IF_ERROR(CopySnapshot(node->objects(), base.snapshot, backup));
    end = PointOf(base);
    report.start_seq = base.seq;
  }
  ASSIGN_OR_RETURN(const JournalPoint new_end, WriteSegments(*node, end, backup, options));
  RETURN_IF_ERROR(CopyNewSnapshots(*node, report.start_seq, backup));
  RETURN_IF_ERROR(options.policy ? backup.Put(kPolicyFile, *options.policy)
                                 : backup.Delete(kPolicyFile));
  report.entries = new_end.seq;
  report.added = new_end.seq - end.seq;
  const BackupRange range{.finished = 1,
                          .start_seq = static_cast<uint64_t>(report.start_seq),
                          .last_seq = static_cast<uint64_t>(report.entries)};
  RETURN_IF_ERROR(range.Write(backup));
  return report;
}

absl::StatusOr<BackupReport> Backup(Ledger& ledger, const std::filesystem::path& folder,
                                    const BackupOptions& options) {
  ASSIGN_OR_RETURN(const FolderLock lock, FolderLock::Take(folder, "backup", /*create=*/true));
  // An object store doesn't list subfolders, so look for those here.
  if (std::error_code error; !Exists(lock.path() / kArchiveLabel) &&
                             !Exists(lock.path() / kBackupRangeObject) &&
                             !Exists(lock.path() / "BACKUP")) {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(lock.path(), error)) {
      names.push_back(entry.path().filename());
    }
    RETURN_IF_ERROR(CheckUnused(names, folder));
    RETURN_IF_ERROR(SyncUpwards(*rocksdb::Env::Default(), lock.path()));
  }
  ASSIGN_OR_RETURN(const auto objects, OpenFolderObjects(lock.path(), /*create=*/false));
  absl::StatusOr<BackupReport> report = Backup(ledger, *objects, options);
  RETURN_IF_ERROR(lock.CheckInPlace());
  return report;
}

}  // namespace hotledger
