// One read's way into the past. It walks back through an account's entries, each of which points to
// the one before, and knows where the node's own history ends.

#ifndef ENGINE_QUERIES_PAST_READER_H_
#define ENGINE_QUERIES_PAST_READER_H_

#include <memory>
#include <optional>
#include <vector>

#include "engine/access/scope.h"
#include "engine/books/checkpointer.h"
#include "engine/history/snapshot.h"
#include "engine/queries/entry_cache.h"

namespace hotledger {

class PastReader {
 public:
  // `base` is null unless entries have left the node.
  PastReader(SharedBooks& shared, const Journal& journal, Store& store,
             std::shared_ptr<const Snapshot> base, bool may_use_archive);

  JournalCursor& cursor() { return cursor_; }
  const Journal& journal() const { return journal_; }
  const AccountTable& accounts() const { return shared_.names(); }
  const Snapshot* base() const { return base_.get(); }
  Seq base_seq() const { return base_ != nullptr ? base_->seq() : 0; }

  // Whether all entries that have left the node are from before `time`.
  bool IsBaseBefore(Time time, const Rewinds& rewinds) const {
    return base_ == nullptr || CorrectedTime(rewinds, base_->seq(), base_->time()) < time;
  }

  // Makes Read and ReadGroup go through `cache`.
  void UseCache(EntryCache& cache) { cache_ = &cache; }

  // Fails with HistoryGone or NeedsArchive unless the ledger as it was after `seq` can be read.
  absl::Status Reach(Seq seq) const;

  // The same, and gives the last seq of the atomic group that `seq` is in, or else `seq`.
  absl::StatusOr<Seq> ReachWhole(Seq seq);

  // Finds the account's last entry at or before `seq`, walking back from its entry at `from`. The
  // account must have been open by `seq`. The entry itself is not read. Among refusals, 0 is none.
  absl::StatusOr<Seq> Seek(AccountId account, Seq from, Seq seq, Trail trail = Trail::kChanges);

  // The same among changes, with the account's running totals. `seq` may be before its `open`. It
  // reads only entries after `seq`.
  absl::StatusOr<Anchor> SeekTotals(Anchor from, Seq seq);

  // Reads the entry of `anchor` into entry(), and gives the anchor of the change before it.
  absl::StatusOr<Anchor> StepBack(Anchor anchor);

  // Sets the balances and version in `state` to what they were after `seq`. The rest is as for
  // Seek.
  absl::Status ReadState(AccountId account, Seq from, Seq seq, AccountState& state);

  // Reads one of the account's entries, other than its `open`, into entry(). Returns the seq of the
  // one before.
  absl::StatusOr<Seq> Read(AccountId account, Seq seq, Trail trail = Trail::kChanges);
  const Entry& entry() const { return entry_; }

  // Reads the atomic group that entry(), one of the account's, is a step of. The result is valid
  // for as long as entry() is.
  absl::StatusOr<const Entry*> ReadGroup(AccountId account);

  // Whether the token may see all of `entry`, and of the atomic group that it is a step of.
  absl::StatusOr<bool> SeesWhole(const Scope& scope, const Entry& entry);

  // The latest totals that are stored at or before `seq`.
  absl::StatusOr<PastTurnover> TurnoverBy(Seq seq);

 private:
  absl::Status Load(AccountId account, Seq seq, std::string& copy, Entry& entry);
  absl::StatusOr<Anchor> AnchorFrom(AccountId account, Trail trail, Seq seq);
  const std::vector<Anchor>& RecentAnchorsWith(AccountId account);

  // The first snapshot from `seq`, which is before the base.
  absl::StatusOr<const Snapshot*> SnapshotFrom(Seq seq);

  SharedBooks& shared_;
  const Journal& journal_;
  Store& store_;
  const std::shared_ptr<const Snapshot> base_;
  const bool may_use_archive_;
  JournalCursor cursor_;
  EntryCache* cache_ = nullptr;
  Entry entry_;
  Entry group_;
  std::string entry_copy_;  // What those two view, if they came from the cache.
  std::string group_copy_;
  std::pair<Seq, bool> seen_group_{};  // The last group that SeesWhole judged, and its verdict.
  std::string page_;
  std::optional<std::vector<Anchor>> recent_anchors_;
  AccountId anchored_account_ = kNoAccount;  // Set while those are only this account's.
  std::shared_ptr<const Snapshot> archived_;
  Seq archived_for_ = 0;  // It is the first snapshot from this seq.
};

}  // namespace hotledger

#endif  // ENGINE_QUERIES_PAST_READER_H_
