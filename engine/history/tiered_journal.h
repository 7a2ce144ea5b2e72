// The whole journal, wherever its blocks are. The newest are in the tail, where commits go. Older
// ones are sealed into compressed segments on the node, and copied to the archive if there is one.
// Those up to the base have left the node, and a snapshot stands for them.
//
// It has no thread or clock. A store calls the Step methods from threads of its own, and the
// simulator calls them in random orders.

#ifndef ENGINE_HISTORY_TIERED_JOURNAL_H_
#define ENGINE_HISTORY_TIERED_JOURNAL_H_

#include <chrono>
#include <memory>
#include <string>

#include "engine/history/digest.h"
#include "engine/history/object_store.h"
#include "engine/store.h"

namespace hotledger {

// The failure of a read whose blocks have left the node, and are in no archive. It is kOutOfRange.
absl::Status HistoryGone(Seq seq);
bool IsHistoryGone(const absl::Status& status);

// Whether a read failed because the archive is away, or holds a damaged object. The ledger itself
// is sound, so only that read fails.
bool IsArchiveFailure(const absl::Status& status);

// Where the node's own history starts. Before any has been dropped, all of this is empty.
struct HistoryBase {
  Seq seq = 0;            // The end of a block.
  ObjectInfo snapshot{};  // The local snapshot at that seq.
  HistoryDigest digest{};
  std::string block{};  // The block that ends there, which stays readable on the node.
};

struct HistoryGauges {
  Seq base_seq = 0;
  Seq sealed_seq = 0;
  bool has_archive = false;
  Seq archived_seq = 0;  // The archive provably holds this node's history up to here.
  std::chrono::milliseconds archive_lag{};  // For how long the next entry has waited for that.
  Seq archive_begun_after = 0;    // If this run has started an archive from a base, that base.
  std::string archive_problem{};  // Empty unless the last attempt failed.
};

// Sizes that change speed and space, never a result. Tests shrink them.
struct TierTuning {
  size_t segment_bytes = size_t{48} << 20;  // Before compression.
  // Without an archive or a retention, blocks stay in the tail for this long, by the ledger's time,
  // so that a burst of traffic doesn't pay for compression, and recent reads are fast.
  Time::duration seal_after = std::chrono::minutes(10);
  std::chrono::milliseconds upload_every{4000};
};

// Thread-safe, except that each of the two Step methods takes one thread at a time.
//
// As a JournalStore it appends to the tail, and reads from whichever tier has a block. A read at or
// after the base's block never touches the archive, and any read is right while blocks move
// between tiers.
class TieredJournal : public JournalStore {
 public:
  using Clock = std::chrono::steady_clock;

  // `archive` may be null. It is not contacted here, as it may be away. All three must outlive the
  // result. While `tail` is read-only, nothing is written to it or to `local`.
  static absl::StatusOr<std::unique_ptr<TieredJournal>> Open(Store& tail, ObjectStore& local,
                                                             ObjectStore* archive,
                                                             const TierTuning& tuning = {});

  // The engine keeps its snapshots and kept entries here. They are uploaded as they appear, the
  // kept entries first. The engine deletes the snapshots that it no longer needs.
  virtual ObjectStore& local() = 0;

  // Null if there is none. Its errors pass IsArchiveFailure, as do those of tables opened in it.
  virtual ObjectStore* archive() = 0;

  virtual std::shared_ptr<const HistoryBase> base() const = 0;
  // A caller that has no clock passes a default `now`, and gets no lag.
  virtual HistoryGauges gauges(Clock::time_point now) const = 0;

  // Durably moves the base on to `snapshot`, which is in local(). The blocks before the base's own
  // are then deleted from the node, by later steps.
  virtual absl::Status AdvanceBase(const ObjectInfo& snapshot) = 0;

  // Gives an empty ledger a base, and puts its block in the tail. Its snapshot must be in local().
  virtual absl::Status InstallBase(const HistoryBase& base) = 0;

  // `seq` must be durable. The cost is at most that of reading one segment, or the tail.
  virtual absl::StatusOr<HistoryDigest> DigestAt(Seq seq) = 0;

  // The engine says whether the ledger has a retention, in which case blocks are sealed at once.
  virtual void SetRetained(bool retained) = 0;

  // Does one short step of sealing, trimming the tail or deleting, and returns whether it did. An
  // error is the node's own disk's.
  virtual absl::StatusOr<bool> SealStep() = 0;

  // Does one step of uploading, and returns whether it did. A node that doesn't lead only checks
  // how much the archive holds. A failure shows in the gauges, and is tried again later.
  virtual bool ArchiveStep(Clock::time_point now) = 0;
  // A node leads until it is told otherwise, as it is by a store that runs threads.
  virtual void SetLeading(bool leading) = 0;

  // Asks the archive, now, whether it is this ledger's. kFailedPrecondition means that it is not.
  // Any other error means that it is away or damaged. It writes nothing, and passes if the archive
  // is empty or there is none. With `may_lag`, as on a standby, the archive may be ahead.
  virtual absl::Status CheckArchive(bool may_lag) = 0;
};

}  // namespace hotledger

#endif  // ENGINE_HISTORY_TIERED_JOURNAL_H_
