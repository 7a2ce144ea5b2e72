// Frees the memory and the disk that a retention allows, in short steps on the maintainer's thread.
// It makes snapshots, lets old keys turn cold, and moves the base on, so that old entries leave the
// node. With an archive it also makes snapshots for restores to start from.
//
// It goes by the time of the last durable entry, never by a clock, so it can't run ahead of what
// any leader's commands are allowed to see.

#ifndef ENGINE_HISTORY_PRUNER_H_
#define ENGINE_HISTORY_PRUNER_H_

#include <memory>
#include <optional>
#include <vector>

#include "engine/books/checkpointer.h"
#include "engine/history/snapshot_maker.h"
#include "engine/keys/key_maintenance.h"

namespace hotledger {

// Only one thread at a time may call it, except where a method says otherwise.
class Pruner {
 public:
  Pruner(SharedBooks& shared, KeyMaintenance& keys, const Checkpointer& checkpointer,
         const Hasher& hasher, Store& store, const Journal& journal, const Tuning& tuning)
      : shared_(shared),
        keys_(keys),
        checkpointer_(checkpointer),
        hasher_(hasher),
        store_(store),
        history_(store.history()),
        journal_(journal),
        tuning_(tuning) {}

  // Opens the base's snapshot. Call it first.
  absl::Status OpenBase();

  // Call it once the books and the key index have had every entry. Until then, Step does nothing.
  absl::Status Start();

  // Null until entries have left the node. Any thread may call it.
  std::shared_ptr<const Snapshot> base() const;

  // From now on it makes no snapshot that would take long. Any thread may call it.
  void PrepareToClose() { closing_ = true; }

  // Does one step, if there is any to do, and returns whether it did.
  absl::StatusOr<bool> Step();

 private:
  // The ledger as of its last durable entry.
  struct Present {
    Seq seq = 0;
    Time time{};
    Retention retention{};
    std::shared_ptr<const Rewinds> rewinds{};
    AccountId accounts = 0;
    Seq oldest_read_seq = 0;  // No unanswered read had its turn before this.

    Time TimeOf(const Snapshot& snapshot) const {
      return CorrectedTime(*rewinds, snapshot.seq(), snapshot.time());
    }
  };

  Seq base_seq() const { return history_.base()->seq; }
  absl::StatusOr<std::optional<Present>> ReadPresent();
  absl::StatusOr<Time> TimeAt(Seq seq, const Present& now) const;
  std::vector<KeyRecord> KeysOfHolds(Seq up_to);

  absl::StatusOr<bool> ContinueSnapshot();
  absl::StatusOr<bool> CoolKeys(const Present& now);
  absl::StatusOr<bool> AdvanceBase(const Present& now);
  absl::StatusOr<bool> DeleteSnapshot(const Present& now);
  absl::StatusOr<bool> SweepAnchors(const Present& now);
  absl::StatusOr<bool> BeginSnapshot(const Present& now);

  SharedBooks& shared_;
  KeyMaintenance& keys_;
  const Checkpointer& checkpointer_;
  const Hasher& hasher_;
  Store& store_;
  TieredJournal& history_;
  const Journal& journal_;
  const Tuning tuning_;

  bool started_ = false;
  std::atomic<bool> closing_ = false;
  std::vector<std::shared_ptr<const Snapshot>> snapshots_;  // Those on the node, oldest first.
  std::optional<SnapshotMaker> maker_;
  Seq swept_seq_ = 0;       // The anchors up to here have been deleted, or are being.
  std::string sweep_from_;  // The record at which that goes on. Empty if it is done.

  mutable Mutex mutex_;
  std::shared_ptr<const Snapshot> base_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotledger

#endif  // ENGINE_HISTORY_PRUNER_H_
