// One read's way into the past. It walks back through an account's entries, each of which points to
// the one before, and knows where the node's own history ends.

#ifndef ENGINE_QUERIES_PAST_READER_H_
#define ENGINE_QUERIES_PAST_READER_H_

#include <memory>
#include <optional>
#include <vector>

#include "engine/books/checkpointer.h"
#include "engine/history/snapshot.h"

namespace hotledger {

class PastReader {
 public:
  // `base` is null unless entries have left the node.
  PastReader(SharedBooks& shared, const Journal& journal, Store& store,
             std::shared_ptr<const Snapshot> base, bool may_use_archive);

  JournalCursor& cursor() { return cursor_; }
  const Snapshot* base() const { return base_.get(); }

  // Fails with HistoryGone or NeedsArchive unless the ledger as it was after `seq` can be read.
  absl::Status Reach(Seq seq) const;

  // The same, and gives the last seq of the atomic group that `seq` is in, or else `seq`.
  absl::StatusOr<Seq> ReachWhole(Seq seq);

  // Finds the account's last entry at or before `seq`, walking back from its entry at `from`. The
  // account must have been open by `seq`. The entry itself is not read.
  absl::StatusOr<Seq> Seek(AccountId account, Seq from, Seq seq);

  // Sets the balances and version in `state` to what they were after `seq`. The rest is as for
  // Seek.
  absl::Status ReadState(AccountId account, Seq from, Seq seq, AccountState& state);

  // Reads one of the account's entries, other than its `open`, into entry(). Returns the seq of the
  // one before.
  absl::StatusOr<Seq> Read(AccountId account, Seq seq);
  const Entry& entry() const { return entry_; }

  // The latest totals that are stored at or before `seq`.
  absl::StatusOr<PastTurnover> TurnoverBy(Seq seq);

 private:
  Seq base_seq() const { return base_ != nullptr ? base_->seq() : 0; }
  absl::StatusOr<Seq> AnchorFrom(AccountId account, Seq seq);

  // The first snapshot from `seq`, which is before the base.
  absl::StatusOr<const Snapshot*> SnapshotFrom(Seq seq);

  SharedBooks& shared_;
  Store& store_;
  const std::shared_ptr<const Snapshot> base_;
  const bool may_use_archive_;
  JournalCursor cursor_;
  Entry entry_;
  std::string page_;
  std::optional<std::vector<Anchor>> recent_anchors_;
  std::shared_ptr<const Snapshot> archived_;
};

}  // namespace hotledger

#endif  // ENGINE_QUERIES_PAST_READER_H_
