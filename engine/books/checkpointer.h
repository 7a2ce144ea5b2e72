// Saves the books, so that a restart replays only the end of the journal.
//
// A checkpoint takes totals and open holds at one seq, then copies the changed account pages a few
// at a time between groups, so that the ledger never waits for long. A page may thus be newer than
// its checkpoint, which Books::Post allows for. Nothing is written before it is in the journal.

#ifndef ENGINE_BOOKS_CHECKPOINTER_H_
#define ENGINE_BOOKS_CHECKPOINTER_H_

#include <atomic>
#include <optional>
#include <vector>

#include "engine/books/account_pages.h"
#include "engine/books/books.h"
#include "engine/history/snapshot.h"
#include "engine/journal/journal.h"
#include "engine/store.h"

namespace hotledger {

// The record that describes a checkpoint. It is written last, so it never refers to missing pages.
struct Checkpoint {
  Seq seq = 0;
  // The checksum of the block that holds `seq`, which ties the checkpoint to one history.
  int64_t checksum = 0;
  AccountId accounts = 0;
  std::vector<Seq> hold_gaps;  // Each open hold's seq, less that of the one before.
  Rewinds rewinds{};
  Retention retention{};
  Addenda addenda{};
  bool has_inflows = false;  // False if format 1 wrote it: its pages and anchors lack them.
};
BOOST_DESCRIBE_STRUCT(Checkpoint, (),
                      (seq, checksum, accounts, hold_gaps, rewinds, retention, addenda,
                       has_inflows))

// Each asset's turnover as of a checkpoint, indexed by AssetId.
struct PastTurnover {
  Seq seq = 0;
  std::vector<Turnover> turnovers;
};

// Moves `past` on to the last checkpoint at or before `seq`. Any thread may call it.
absl::Status AdvanceTurnover(RecordStore& store, Seq seq, PastTurnover& past);

// Only one thread at a time may call it, except where a method says otherwise.
class Checkpointer {
 public:
  Checkpointer(SharedBooks& shared, RecordStore& store, const Journal& journal,
               const Tuning& tuning)
      : shared_(shared), store_(store), journal_(journal), tuning_(tuning) {}

  // Fills the new books from the store. The entries after the returned seq must be posted again.
  // They come from `base`, if that is not null and is newer than the checkpoint.
  absl::StatusOr<Seq> Load(const Snapshot* base);

  bool busy() const { return progress_.has_value(); }

  // Any thread may call the next four methods. A checkpoint is due after a number of entries, or
  // sooner if they are so large that a restart would take long to read them.
  bool due() const { return shared_.posted_seq >= due_seq_; }
  // Whether so many grants have closed that they should be stored without a checkpoint.
  bool closings_due() const {
    return shared_.for_applier().grants().closed().unstored() >= tuning_.closings_batch;
  }
  void CountBytes(size_t posted_bytes);
  // Makes a checkpoint due now, if the last one is more than `entries` behind.
  void HastenIfBehind(Seq entries);

  // Does one step, if there is any to do, and returns whether it did.
  absl::StatusOr<bool> Step();

 private:
  struct Progress {
    Checkpoint checkpoint;
    std::vector<Turnover> turnovers;
    std::vector<int64_t> pages;  // Still to be copied, last first.
    PageEncoder encoder;         // It is at the last of `pages`.
    RecordStore::Records copied;
    std::vector<Anchor> anchors;  // They are written with `copied`.
    Seq copied_seq = 0;           // `copied` may be written once this is durable.
  };

  absl::Status LoadBooks(const Checkpoint& checkpoint, const Snapshot* base);
  absl::StatusOr<bool> StepClosings();
  void Begin();
  void CopyPages();
  absl::Status StoreCopied();
  absl::Status Finish();
  void Schedule(const Checkpoint& last);

  SharedBooks& shared_;
  RecordStore& store_;
  const Journal& journal_;
  const Tuning tuning_;

  std::atomic<Seq> last_seq_ = 0;
  std::atomic<Seq> due_seq_ = 0;
  std::atomic<size_t> bytes_since_ = 0;  // Of the entries since the last checkpoint began.
  std::vector<Turnover> stored_turnovers_;
  std::optional<Progress> progress_;
  bool storing_closings_ = false;  // Between two checkpoints.
  RecordStore::Records closings_;  // Copied, and not yet stored.
  bool closings_copied_ = false;   // No more will join them.
  Seq closings_seq_ = 0;           // They may be stored once this is durable.
  size_t next_closing_ = 0;        // The first closed grant that has not been copied.
};

}  // namespace hotledger

#endif  // ENGINE_BOOKS_CHECKPOINTER_H_
