// A segment is a Table of consecutive journal blocks, each packed, and under its first seq.

#ifndef ENGINE_HISTORY_SEGMENT_H_
#define ENGINE_HISTORY_SEGMENT_H_

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/mutex.h"
#include "engine/history/digest.h"
#include "engine/history/table.h"
#include "engine/journal/journal.h"

namespace hotledger {

// The end of a block, with all that is needed to check the blocks after it. The default is the
// start of history.
struct JournalPoint {
  // The end of `block`, where the digest is `digest`. An empty block gives the start of history.
  static JournalPoint After(std::string_view block, const HistoryDigest& digest);

  bool operator==(const JournalPoint&) const = default;

  Seq seq = 0;
  uint64_t checksum = 0;  // The block's.
  HistoryDigest digest{};
};

// Checks blocks as a Chain does, and also computes their digest.
class DigestChain {
 public:
  DigestChain(uint64_t ledger, const JournalPoint& start)
      : chain_(ledger, start.seq + 1, start.checksum), end_(start) {}

  absl::Status Add(std::string_view block);
  const JournalPoint& end() const { return end_; }

 private:
  Chain chain_;
  JournalPoint end_;
};

// It is stored as it is in memory.
struct SegmentHeader {
  uint64_t ledger = 0;
  JournalPoint before;
  JournalPoint after;
  Time first_time{};  // Both are as the blocks have them, before any correction.
  Time last_time{};
};
static_assert(sizeof(SegmentHeader) == 120);

class SegmentWriter {
 public:
  SegmentWriter(uint64_t ledger, const JournalPoint& start)
      : header_{.ledger = ledger, .before = start, .after = start}, chain_(ledger, start) {}

  // Fails, and adds nothing, unless `block` is sound and follows end().
  absl::Status Add(std::string_view block);

  const JournalPoint& start() const { return header_.before; }
  const JournalPoint& end() const { return chain_.end(); }
  bool empty() const { return end().seq == start().seq; }
  size_t block_bytes() const { return block_bytes_; }

  // It must not be empty. Put the result's bytes under its name.
  TableWriter::Finished Finish(std::string_view folder = kSegmentFolder) &&;

 private:
  SegmentHeader header_;
  DigestChain chain_;
  TableWriter table_;
  size_t block_bytes_ = 0;
  std::string packed_;
};

struct SealedSegment {
  // A segment of another ledger is damage.
  static absl::StatusOr<SealedSegment> Open(ObjectStore& store, const ObjectInfo& object,
                                            uint64_t ledger);

  bool Holds(Seq seq) const { return header.before.seq < seq && seq <= header.after.seq; }

  // Reads the block that holds `seq`, which must be in this segment.
  absl::Status ReadBlock(Seq seq, std::string& block) const;
  // Visits, in order, the blocks that start from `first_seq` to `last_seq`.
  absl::Status ScanBlocks(Seq first_seq, Seq last_seq, const VisitBytes& visit) const;
  // Computes the digest at `seq`, which must be in this segment.
  absl::StatusOr<HistoryDigest> DigestAt(Seq seq) const;

  std::shared_ptr<const Table> table;
  SegmentHeader header;
};

// Keeps the most recently used segments of one store open. Thread-safe.
class SegmentCache {
 public:
  std::optional<SealedSegment> Find(Seq seq);
  void Add(const SealedSegment& segment);
  void Forget(const ObjectInfo& object);

 private:
  Mutex mutex_;
  std::list<SealedSegment> segments_ ABSL_GUARDED_BY(mutex_);  // The latest used comes first.
};

}  // namespace hotledger

#endif  // ENGINE_HISTORY_SEGMENT_H_
