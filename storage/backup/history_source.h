// A copy of a ledger's history that is read from start to end: a node, an archive or a backup.

#ifndef STORAGE_BACKUP_HISTORY_SOURCE_H_
#define STORAGE_BACKUP_HISTORY_SOURCE_H_

#include <memory>
#include <optional>

#include "engine/history/archive_reader.h"
#include "engine/history/snapshot.h"
#include "hotledger/hotledger.h"

namespace hotledger {

// Only one thread at a time may call it. It shows the history as it was when it was opened.
class HistorySource {
 public:
  using VisitBlock = ArchiveReader::VisitBlock;

  struct Extent {
    Identity identity{};  // The format, the ledger's id and its test clock.
    Seq start_seq = 0;    // The blocks after this can be read. Unless it is 0, it is a snapshot's.
    Seq last_seq = 0;
    // Set for a node, to its base's seq. A node may delete any snapshot while it is being read.
    std::optional<Seq> node_base{};
    // Why a node can't read the entries up to `start_seq`, unless they are simply gone.
    absl::Status archive_failure{};
  };

  virtual ~HistorySource() = default;

  const Extent& extent() const { return extent_; }

  // Holds the snapshots and their kept entries.
  virtual ObjectStore& objects() = 0;

  // See ArchiveReader::Read.
  virtual absl::StatusOr<JournalPoint> Read(const JournalPoint& start, Seq last_seq,
                                            const VisitBlock& visit) = 0;

  // The segment in objects() that holds `seq`, if the source has segments.
  virtual absl::StatusOr<std::optional<SealedSegment>> SegmentWith(Seq /*seq*/) {
    return std::nullopt;
  }

  // Lists the snapshots from `first_seq` to `last_seq`, oldest first.
  absl::StatusOr<std::vector<ObjectInfo>> Snapshots(Seq first_seq, Seq last_seq);

  // The base that the snapshot at `seq` gives, or the empty one if `seq` is 0.
  absl::StatusOr<HistoryBase> BaseAt(Seq seq);

  absl::StatusOr<HistoryDigest> DigestAt(Seq seq);

 protected:
  explicit HistorySource(const Extent& extent) : extent_(extent) {}

 private:
  const Extent extent_;
};

// Reads through the commands `Blocks` and `HistoryFile`. `ledger` must outlive the result. While
// the ledger is taking writes, Read pauses for half of the time, so as to slow them less.
absl::StatusOr<std::unique_ptr<HistorySource>> OpenNodeSource(Ledger& ledger);

// Reads an archive, or a finished backup of any format. `objects` must outlive the result.
absl::StatusOr<std::unique_ptr<HistorySource>> OpenStoredSource(ObjectStore& objects);

// Copies a snapshot's kept entries, except those that `to` already has, and then the snapshot.
absl::Status CopySnapshot(ObjectStore& from, const ObjectInfo& snapshot, ObjectStore& to);

inline JournalPoint PointOf(const HistoryBase& base) {
  return JournalPoint::After(base.block, base.digest);
}

}  // namespace hotledger

#endif  // STORAGE_BACKUP_HISTORY_SOURCE_H_
