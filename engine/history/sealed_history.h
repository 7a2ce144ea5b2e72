// What a node holds of the journal before its tail: the base, and the segments after it.

#ifndef ENGINE_HISTORY_SEALED_HISTORY_H_
#define ENGINE_HISTORY_SEALED_HISTORY_H_

#include <atomic>
#include <deque>
#include <memory>
#include <optional>

#include "engine/base/mutex.h"
#include "engine/history/segment.h"
#include "engine/history/tiered_journal.h"

namespace hotledger {

inline constexpr std::string_view kBaseObject = "BASE";

// Thread-safe. One thread at a time may call Add and DeleteOnePassed, and another SetBase.
class SealedHistory {
 public:
  SealedHistory(ObjectStore& local, uint64_t ledger) : local_(local), ledger_(ledger) {}

  // Call it once, before all else. It fails if a segment is missing between two others.
  absl::Status Load();

  ObjectStore& store() const { return local_; }
  std::shared_ptr<const HistoryBase> base() const;

  // The end of the last segment, or the base if that is later. The tail holds the block that ends
  // there, and all after it.
  JournalPoint end() const;
  Seq end_seq() const { return end_seq_; }

  // The first segment that reaches `seq`. The base may have passed it.
  std::optional<ObjectInfo> FirstReaching(Seq seq) const;

  // Calls `use` with the segment that holds `seq`, which must not be after end_seq(). It returns
  // false if the base has passed `seq`, which may happen in the middle of that call.
  absl::StatusOr<bool> WithSegment(Seq seq,
                                   const std::function<absl::Status(const SealedSegment&)>& use);

  // These two are durable.
  absl::Status SetBase(const HistoryBase& base);
  absl::Status Add(SegmentWriter writer);

  // Deletes one segment that the base has passed, and returns whether there was one.
  absl::StatusOr<bool> DeleteOnePassed();

  // The error for seqs that are neither in a segment nor in the tail.
  absl::Status Missing(Seq first, Seq last) const;

 private:
  absl::Status LoadBase(HistoryBase& base) const;
  void MoveEnd(const JournalPoint& point) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  ObjectStore& local_;
  const uint64_t ledger_;
  SegmentCache cache_;

  mutable Mutex mutex_;
  std::shared_ptr<const HistoryBase> base_ ABSL_GUARDED_BY(mutex_);
  std::deque<ObjectInfo> segments_ ABSL_GUARDED_BY(mutex_);
  JournalPoint end_ ABSL_GUARDED_BY(mutex_);
  std::atomic<Seq> end_seq_ = 0;
};

}  // namespace hotledger

#endif  // ENGINE_HISTORY_SEALED_HISTORY_H_
