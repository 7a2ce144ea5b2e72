#include "engine/books/checkpointer.h"

#include <algorithm>
#include <iterator>
#include <mutex>
#include <numeric>

#include "engine/base/give_way.h"
#include "engine/books/account_pages.h"
#include "engine/records.h"

namespace hotledger {
namespace {

// Each checkpoint stores a list of these, which is never deleted: one for each asset whose turnover
// has changed since the checkpoint before.
struct StoredTurnover {
  int64_t asset = 0;
  Turnover turnover;
};
BOOST_DESCRIBE_STRUCT(StoredTurnover, (), (asset, turnover))

absl::Status StoreInParts(RecordStore& store, RecordStore::Records records) {
  constexpr ptrdiff_t kPartRecords = 512;
  for (auto at = std::make_move_iterator(records.begin()); at.base() != records.end(); GiveWay()) {
    const auto first = std::exchange(at, at + std::min(kPartRecords, records.end() - at.base()));
    RETURN_IF_ERROR(store.PutRecords({first, at}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status AdvanceTurnover(RecordStore& store, Seq seq, PastTurnover& past) {
  std::vector<StoredTurnover> changes;
  return store.ScanRecords(RecordKey(RecordKind::kTotals, past.seq + 1),
                           RecordKey(RecordKind::kTotals, seq), SIZE_MAX,
                           [&](std::string_view key, std::string_view value) {
                             if (!Decode(value, changes))
                               return DerivedDamage("a record of totals is malformed");
                             past.seq = LastNumberOf(key);
                             for (const StoredTurnover& change : changes) {
                               const auto asset = static_cast<AssetId>(change.asset);
                               if (asset >= past.turnovers.size()) past.turnovers.resize(asset + 1);
                               past.turnovers[asset] = change.turnover;
                             }
                             return absl::OkStatus();
                           });
}

absl::StatusOr<Seq> Checkpointer::Load(const Snapshot* base) {
  Checkpoint checkpoint;
  RETURN_IF_ERROR(LoadRecord(store_, RecordKey(RecordKind::kCheckpoint), checkpoint));
  if (base != nullptr && checkpoint.seq < base->seq()) {
    BooksLoader loader = base->LoaderFor(shared_.for_applier());
    RETURN_IF_ERROR(base->Load(loader));
    loader.MarkAllChanged();
    Schedule({.seq = base->seq(), .accounts = base->header().accounts, .hold_gaps = {}});
    return base->seq();
  }
  RETURN_IF_ERROR(CheckBelongs(journal_, "checkpoint", checkpoint.seq, checkpoint.checksum));
  // Only a replay of the whole journal, which format 1 always kept, can work out the inflows.
  if (!checkpoint.has_inflows) checkpoint = {};
  RETURN_IF_ERROR(LoadBooks(checkpoint, base));
  Schedule(checkpoint);
  return checkpoint.seq;
}

absl::Status Checkpointer::LoadBooks(const Checkpoint& checkpoint, const Snapshot* base) {
  const Seq end = journal_.durable_seq();
  const auto explain = [&](const absl::Status& status) {
    const std::string cause(status.message());
    return status.ok()                  ? status
           : absl::IsOutOfRange(status) ? JournalDamage(end + 1, "it ends here, but " + cause)
                                        : DerivedDamage(cause);
  };
  // Accounts opened after the checkpoint's seq are skipped: replaying their `open` adds them.
  BooksLoader loader(shared_.for_applier(), checkpoint.accounts, end, checkpoint.rewinds,
                     checkpoint.retention);
  const int64_t pages = PagesFor(checkpoint.accounts);
  RETURN_IF_ERROR(store_.ScanRecords(
      RecordKey(RecordKind::kAccountPage), RecordKey(RecordKind::kAccountPage, pages),
      static_cast<size_t>(pages), [&](std::string_view key, std::string_view page) {
        return explain(loader.AddPage(LastNumberOf(key), page));
      }));

  JournalCursor cursor(journal_);
  Entry hold;
  OwnedEntry old_hold;
  Seq seq = 0;
  for (const Seq gap : checkpoint.hold_gaps) {
    seq += gap;
    if (base != nullptr && seq <= base->seq()) {
      RETURN_IF_ERROR(base->ReadHold(seq, old_hold));
      if (old_hold.get() == nullptr)
        return DerivedDamage("an open hold is not in the base snapshot");
      hold = *old_hold.get();
    } else {
      RETURN_IF_ERROR(cursor.Read(seq, hold));
    }
    RETURN_IF_ERROR(explain(loader.AddHold(hold)));
  }

  PastTurnover past;
  RETURN_IF_ERROR(AdvanceTurnover(store_, checkpoint.seq, past));
  if (past.seq != checkpoint.seq) return DerivedDamage("the totals don't match the checkpoint");
  stored_turnovers_ = past.turnovers;
  return explain(loader.Finish(std::move(past.turnovers), checkpoint.addenda));
}

void Checkpointer::CountBytes(size_t posted_bytes) {
  // This is a load and a store, because an atomic addition for each entry would slow recovery. If
  // it overwrites Begin's reset of the count, the next checkpoint only comes sooner.
  const size_t bytes = bytes_since_.load(std::memory_order_relaxed) + posted_bytes;
  bytes_since_.store(bytes, std::memory_order_relaxed);
  if (bytes >= tuning_.replay_bytes) HastenIfBehind(0);
}

void Checkpointer::HastenIfBehind(Seq entries) {
  const Seq posted = shared_.posted_seq;
  if (posted - last_seq_ > entries) due_seq_ = std::min<Seq>(due_seq_, posted);
}

absl::StatusOr<bool> Checkpointer::Step() {
  if (!progress_ && (!due() || storing_closings_)) return StepClosings();
  if (!progress_) {
    Begin();
    return true;
  }
  if (progress_->copied_seq > journal_.durable_seq()) return false;
  RETURN_IF_ERROR(StoreCopied());
  if (progress_->pages.empty()) {
    RETURN_IF_ERROR(Finish());
    return true;
  }
  // Groups are applied between these, and only the last has to wait for a commit.
  for (int left = tuning_.checkpoint_step_copies; left > 0 && !progress_->pages.empty(); --left)
    CopyPages();
  return true;
}

// Storing closed grants early keeps few of them in memory, and a large batch is much quicker to
// store once it is sorted.
absl::StatusOr<bool> Checkpointer::StepClosings() {
  if (!storing_closings_ && !closings_due()) return false;
  storing_closings_ = true;
  if (!closings_copied_) {
    const FairLock lock(shared_.mutex);
    closings_seq_ = shared_.posted_seq;
    closings_copied_ = shared_.books.grants().closed().Copy(next_closing_, closings_) ||
                       closings_.size() >= tuning_.closings_batch;
    if (!closings_copied_) return true;
  }
  if (closings_seq_ > journal_.durable_seq()) return false;
  size_t steps = 0;
  // A grant may have closed twice, and its later record must win.
  std::stable_sort(closings_.begin(), closings_.end(), [&](const auto& a, const auto& b) {
    GiveWayAt(++steps);
    return a.first < b.first;
  });
  storing_closings_ = closings_copied_ = false;
  RETURN_IF_ERROR(StoreInParts(store_, std::exchange(closings_, {})));
  shared_.for_applier().grants().closed().NoteStoredBefore(next_closing_);
  return true;
}

void Checkpointer::Begin() {
  progress_ = Progress{};
  Progress& progress = *progress_;
  const FairLock lock(shared_.mutex);
  progress.copied_seq = shared_.posted_seq;
  progress.checkpoint = {.seq = shared_.posted_seq,
                         .accounts = shared_.books.accounts().size(),
                         .hold_gaps = shared_.books.holds().All(),
                         .rewinds = *shared_.books.rewinds(),
                         .retention = shared_.books.retention(),
                         .addenda = shared_.books.CopyAddenda(),
                         .has_inflows = true};
  bytes_since_ = 0;
  progress.turnovers = shared_.books.Turnovers();
  progress.anchors = shared_.books.RecentAnchors();
  for (size_t page = shared_.books.changed_pages_.size(); page-- > 0;) {
    if (std::exchange(shared_.books.changed_pages_[page], 0) != 0) {
      progress.pages.push_back(static_cast<int64_t>(page));
    }
  }
}

void Checkpointer::CopyPages() {
  std::vector<int64_t>& pages = progress_->pages;
  progress_->encoder.MakeRoom();
  const FairLock lock(shared_.mutex);
  // A replay can't make the anchors that a page has passed, so they are stored with it.
  for (const Anchor& anchor : shared_.books.RecentAnchors(progress_->copied_seq))
    progress_->anchors.push_back(anchor);
  progress_->copied_seq = shared_.posted_seq;
  // A page lacks the grants that have closed, so their records must be stored no later than it is.
  if (!shared_.books.grants().closed().Copy(next_closing_, progress_->copied)) return;
  // Pages with grants are larger than this.
  constexpr size_t kUsualPageBytes = 64 * kPageAccounts;
  const size_t step_bytes = tuning_.checkpoint_copy_pages * kUsualPageBytes;
  for (size_t bytes = 0; bytes < step_bytes && !pages.empty(); pages.pop_back()) {
    if (!progress_->encoder.Continue(shared_.books, pages.back(), step_bytes - bytes)) return;
    progress_->copied.emplace_back(RecordKey(RecordKind::kAccountPage, pages.back()),
                                   progress_->encoder.Finish());
    bytes += std::max(kUsualPageBytes, progress_->copied.back().second.size());
  }
}

absl::Status Checkpointer::StoreCopied() {
  RecordStore::Records records = std::exchange(progress_->copied, {});
  std::sort(progress_->anchors.begin(), progress_->anchors.end());
  for (const Anchor& anchor : std::exchange(progress_->anchors, {}))
    records.emplace_back(AnchorKey(anchor.account, anchor.trail, anchor.seq), Encode(anchor));
  if (!records.empty()) RETURN_IF_ERROR(store_.PutRecords(records));
  shared_.for_applier().grants().closed().NoteStoredBefore(next_closing_);
  return absl::OkStatus();
}

absl::Status Checkpointer::Finish() {
  Checkpoint& checkpoint = progress_->checkpoint;
  ASSIGN_OR_RETURN(checkpoint.checksum, journal_.ChecksumAt(checkpoint.seq));
  std::vector<Seq>& gaps = checkpoint.hold_gaps;
  std::adjacent_difference(gaps.begin(), gaps.end(), gaps.begin());

  const std::vector<Turnover>& turnovers = progress_->turnovers;
  stored_turnovers_.resize(turnovers.size());
  std::vector<StoredTurnover> changes;
  for (size_t asset = 0; asset < turnovers.size(); ++asset) {
    if (turnovers[asset] != stored_turnovers_[asset]) {
      changes.push_back({static_cast<int64_t>(asset), turnovers[asset]});
    }
  }
  stored_turnovers_ = turnovers;

  RecordStore::Records records;
  records.emplace_back(RecordKey(RecordKind::kTotals, checkpoint.seq), Encode(changes));
  records.emplace_back(RecordKey(RecordKind::kCheckpoint), Encode(checkpoint));
  RETURN_IF_ERROR(store_.PutRecords(records));
  RETURN_IF_ERROR(store_.SyncRecords());
  {
    const FairLock lock(shared_.mutex);
    shared_.books.ForgetAnchors(progress_->copied_seq);
  }
  Schedule(checkpoint);
  progress_.reset();
  return absl::OkStatus();
}

// A checkpoint may have to write every account, so larger books wait longer, within a bound that
// keeps a restart short.
void Checkpointer::Schedule(const Checkpoint& last) {
  last_seq_ = last.seq;
  const int64_t size = last.accounts + std::ssize(last.hold_gaps) +
                       static_cast<int64_t>(shared_.for_applier().grants().size());
  due_seq_ =
      last.seq + std::clamp(4 * size, tuning_.checkpoint_entries, 4 * tuning_.checkpoint_entries);
}

}  // namespace hotledger
