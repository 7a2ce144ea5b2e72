#include "storage/backup/stored_copy.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/check.h"
#include "engine/format/label_text.h"
#include "engine/history/archive_label.h"
#include "storage/backup/format1_backup.h"

namespace hotledger {
namespace {

LabelText RangeLabel(BackupRange& range) {
  return {"range",
          {{"finished", &range.finished}, {"after", &range.start_seq}, {"to", &range.last_seq}}};
}

class ArchiveSource final : public HistorySource {
 public:
  ArchiveSource(ObjectStore& objects, const Extent& extent)
      : HistorySource(extent), objects_(objects), reader_(objects, extent.identity.ledger) {}

  ObjectStore& objects() override { return objects_; }

  absl::StatusOr<JournalPoint> Read(const JournalPoint& start, Seq last_seq,
                                    const VisitBlock& visit) override {
    return reader_.Read(start, last_seq, visit);
  }

  absl::StatusOr<std::optional<SealedSegment>> SegmentWith(Seq seq) override {
    std::optional<SealedSegment> found;
    const absl::Status status = reader_.WithSegment(seq, [&](const SealedSegment& segment) {
      found = segment;
      return absl::OkStatus();
    });
    if (IsHistoryGone(status) && seq > extent().start_seq) {
      return objects_.Damage(kSegmentFolder,
                             fmt::format("is missing the segment that holds seq {}", seq));
    }
    RETURN_IF_ERROR(status);
    return found;
  }

 private:
  ObjectStore& objects_;
  ArchiveReader reader_;
};

// Follows the segments' headers from the start to the end, and the snapshots' to their kept
// entries.
absl::Status CheckLinks(HistorySource& copy, Seq from_seq) {
  ObjectStore& store = copy.objects();
  ASSIGN_OR_RETURN(const HistoryBase base, copy.BaseAt(from_seq));
  for (JournalPoint point = PointOf(base); point.seq < copy.extent().last_seq;) {
    ASSIGN_OR_RETURN(const std::optional<SealedSegment> segment, copy.SegmentWith(point.seq + 1));
    if (!segment || segment->header.before != point) {
      // Segments may overlap. Then only the blocks show whether they are of the same history.
      const Seq last = segment ? segment->header.after.seq : copy.extent().last_seq;
      ASSIGN_OR_RETURN(point, copy.Read(point, last, [](std::string_view, const JournalPoint&) {
        return absl::OkStatus();
      }));
    } else {
      point = segment->header.after;
    }
  }
  ASSIGN_OR_RETURN(const auto snapshots, copy.Snapshots(from_seq, copy.extent().last_seq));
  ASSIGN_OR_RETURN(const auto held, ListTables(store, kKeptFolder));
  for (const ObjectInfo& object : snapshots) {
    ASSIGN_OR_RETURN(const auto snapshot, Snapshot::Open(store, object));
    for (const ObjectInfo& kept : snapshot->header().kept) {
      if (std::ranges::binary_search(held, kept.name, {}, &ObjectInfo::name)) continue;
      return store.Damage(kept.name, "is missing");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<BackupRange>> BackupRange::Read(ObjectStore& store) {
  const absl::StatusOr<std::string> text = store.Get(kBackupRangeObject, 0, ObjectStore::kWhole);
  if (absl::IsNotFound(text.status())) return std::nullopt;
  RETURN_IF_ERROR(text.status());
  BackupRange range;
  RETURN_IF_ERROR(
      RangeLabel(range).Parse(*text, fmt::format("{}/{}", store.location(), kBackupRangeObject)));
  return range;
}

absl::Status BackupRange::Write(ObjectStore& store) const {
  BackupRange range = *this;
  return store.Put(kBackupRangeObject, RangeLabel(range).Text());
}

absl::StatusOr<std::unique_ptr<HistorySource>> OpenArchiveSource(ObjectStore& objects) {
  ASSIGN_OR_RETURN(const std::optional<Identity> identity, ReadArchiveLabel(objects));
  // A run writes its range last, so the objects that are listed afterwards reach at least as far.
  ASSIGN_OR_RETURN(const std::optional<BackupRange> range, BackupRange::Read(objects));
  ArchiveExtent listed;
  RETURN_IF_ERROR(listed.Survey(objects));
  HistorySource::Extent extent{.start_seq = listed.start_seq, .last_seq = listed.furthest_seq};
  const bool finished = range && range->finished != 0;
  if (!identity) {
    if (listed.empty() && !finished) return nullptr;
    return objects.Damage(kArchiveLabel, "is missing");
  }
  extent.identity = *identity;
  if (finished) {
    extent.start_seq = static_cast<Seq>(range->start_seq);
    extent.last_seq = std::max(extent.last_seq, static_cast<Seq>(range->last_seq));
  }
  return std::make_unique<ArchiveSource>(objects, extent);
}

absl::StatusOr<std::unique_ptr<HistorySource>> OpenStoredSource(ObjectStore& objects) {
  // While an older backup is being moved up, its own files are the ones that are whole.
  ASSIGN_OR_RETURN(std::unique_ptr<HistorySource> source, OpenFormat1Backup(objects));
  if (source != nullptr) return source;
  ASSIGN_OR_RETURN(const std::optional<BackupRange> range, BackupRange::Read(objects));
  if (range && range->finished == 0) {
    return absl::NotFoundError(
        fmt::format("there is no finished backup in {}; run `hotledger backup` again to finish it",
                    objects.location()));
  }
  ASSIGN_OR_RETURN(source, OpenArchiveSource(objects));
  if (source != nullptr) return source;
  return absl::NotFoundError(
      fmt::format("there is no backup or archive in {}", objects.location()));
}

absl::Status CheckStoredCopy(HistorySource& copy, Seq from_seq, CheckDepth depth,
                             const std::function<void(int64_t, int64_t)>& progress) {
  RETURN_IF_ERROR(CheckLinks(copy, from_seq));
  std::vector<ObjectInfo> tables;
  for (const std::string_view folder :
       {kSegmentFolder, kTailFolder, kSnapshotFolder, kKeptFolder}) {
    ASSIGN_OR_RETURN(const auto listed,
                     ListTables(copy.objects(), folder, folder == kKeptFolder ? 0 : from_seq));
    tables.insert(tables.end(), listed.begin(), listed.end());
  }
  int64_t total = 0;
  for (const ObjectInfo& table : tables) total += table.size;
  int64_t done = 0;
  for (const ObjectInfo& table : tables) {
    const absl::Status status = depth == CheckDepth::kEveryByte
                                    ? GetTable(copy.objects(), table).status()
                                    : Table::Open(copy.objects(), table).status();
    // A node that is writing to the archive may have merged this object into a segment.
    if (!absl::IsNotFound(status) || !table.name.starts_with(kTailFolder)) RETURN_IF_ERROR(status);
    progress(done += table.size, total);
  }
  return absl::OkStatus();
}

}  // namespace hotledger
