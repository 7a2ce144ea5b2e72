// Reads the blocks of an archive or a backup. See ArchiveExtent for where they start and end.

#ifndef ENGINE_HISTORY_ARCHIVE_READER_H_
#define ENGINE_HISTORY_ARCHIVE_READER_H_

#include <functional>
#include <string>

#include "engine/history/archive_extent.h"
#include "engine/history/segment.h"

namespace hotledger {

// Thread-safe, and right while a node writes to the archive. A seq from before the archive's start
// gives HistoryGone, and any other that it lacks is damage.
class ArchiveReader {
 public:
  // `store` must outlive the reader.
  ArchiveReader(ObjectStore& store, uint64_t ledger) : store_(store), ledger_(ledger) {}

  // Calls `use` with a segment that holds `seq`. If that returns kNotFound, because the segment was
  // merged into another meanwhile, it calls it again with the other.
  absl::Status WithSegment(Seq seq, const std::function<absl::Status(const SealedSegment&)>& use);

  // Reads the block that holds `seq`.
  absl::Status ReadBlock(Seq seq, std::string& block);

  // Visits, in order, the blocks after `start`, up to the one that holds `last_seq`. It checks the
  // chain through them, computes their digest, and compares both with every segment's header. It
  // returns the end of the last block. `start` is the default for seq 1, or else a snapshot's.
  using VisitBlock =
      std::function<absl::Status(std::string_view block, const JournalPoint& before)>;
  absl::StatusOr<JournalPoint> Read(const JournalPoint& start, Seq last_seq,
                                    const VisitBlock& visit);

  // Computes the digest at `seq`, from the header and the blocks of one segment.
  absl::StatusOr<HistoryDigest> DigestAt(Seq seq);

 private:
  absl::StatusOr<std::optional<ObjectInfo>> Locate(Seq seq);
  absl::Status Lacks(Seq seq);

  ObjectStore& store_;
  const uint64_t ledger_;
  SegmentCache cache_;
};

}  // namespace hotledger

#endif  // ENGINE_HISTORY_ARCHIVE_READER_H_
