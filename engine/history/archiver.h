// Keeps an archive up to date with a node's history.
//
// Full segments are copied to `segments/`. Blocks that have waited too long for one go to `tail/`,
// where small segments are merged, and deleted once a larger one covers them. An object's name says
// all about its contents, and only a covered one is ever deleted. So a call that takes effect late
// or twice does no harm, and nor does a deposed leader that is still uploading.

#ifndef ENGINE_HISTORY_ARCHIVER_H_
#define ENGINE_HISTORY_ARCHIVER_H_

#include <atomic>
#include <optional>
#include <string>

#include "engine/base/mutex.h"
#include "engine/history/archive_check.h"
#include "engine/history/archive_lag.h"
#include "engine/history/sealed_history.h"
#include "engine/history/snapshot_uploader.h"

namespace hotledger {

// Thread-safe, except that Step takes one thread at a time. It holds no lock during a call to the
// archive.
class Archiver {
 public:
  using Clock = TieredJournal::Clock;

  Archiver(TieredJournal& journal, SealedHistory& sealed, ObjectStore& archive,
           const TierTuning& tuning)
      : journal_(journal),
        sealed_(sealed),
        archive_(archive),
        tuning_(tuning),
        check_(journal, archive),
        snapshots_(sealed.store(), archive) {}

  bool Step(Clock::time_point now);
  void SetLeading(bool leading) { leading_ = leading; }
  void FillGauges(Clock::time_point now, HistoryGauges& gauges);

 private:
  Clock::duration Observe(Seq head, Clock::time_point now);
  absl::StatusOr<bool> Work(Clock::time_point now);
  absl::StatusOr<bool> Upload(Seq head, bool due);
  absl::StatusOr<bool> UploadBlocks(Seq head, bool due);
  absl::StatusOr<bool> TidyTail();
  absl::Status Cut(Seq after, Seq last, std::string_view folder);
  void NoteUpload(const ObjectInfo& segment);

  TieredJournal& journal_;
  SealedHistory& sealed_;
  ObjectStore& archive_;
  const TierTuning tuning_;
  std::atomic<bool> leading_ = true;

  // Only Step uses these.
  ArchiveCheck check_;
  SnapshotUploader snapshots_;
  bool led_ = true;                              // What `leading_` was at the last step.
  std::optional<Clock::time_point> checked_at_;  // Empty if the archive must be checked again.
  std::optional<Clock::time_point> retry_at_;
  bool snapshots_turn_ = false;
  JournalPoint last_cut_;

  Mutex mutex_;
  ArchiveLag lag_ ABSL_GUARDED_BY(mutex_);
  std::string problem_ ABSL_GUARDED_BY(mutex_);
  Seq begun_after_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace hotledger

#endif  // ENGINE_HISTORY_ARCHIVER_H_
