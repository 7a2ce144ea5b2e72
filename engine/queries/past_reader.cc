#include "engine/queries/past_reader.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/records.h"

namespace hotledger {

PastReader::PastReader(SharedBooks& shared, const Journal& journal, Store& store,
                       std::shared_ptr<const Snapshot> base, bool may_use_archive)
    : shared_(shared),
      store_(store),
      base_(std::move(base)),
      may_use_archive_(may_use_archive),
      cursor_(journal) {
  if (!may_use_archive && store.history().archive() != nullptr) cursor_.StayFrom(base_seq());
}

absl::Status PastReader::Reach(Seq seq) const {
  if (seq >= base_seq()) return absl::OkStatus();
  if (store_.history().archive() == nullptr) return HistoryGone(std::max<Seq>(seq, 1));
  return may_use_archive_ ? absl::OkStatus() : NeedsArchive();
}

absl::StatusOr<Seq> PastReader::ReachWhole(Seq seq) {
  RETURN_IF_ERROR(Reach(seq));
  if (seq == base_seq()) return seq;
  return cursor_.EndOfGroup(seq);
}

absl::StatusOr<Seq> PastReader::Seek(AccountId account, Seq from, Seq seq) {
  constexpr int kStepsWorthAnAnchor = 2;
  for (int steps = 0; from > seq; ++steps) {
    ASSIGN_OR_RETURN(from, Read(account, from));
    if (steps == kStepsWorthAnAnchor && from > seq) {
      ASSIGN_OR_RETURN(const Seq anchor, AnchorFrom(account, seq));
      from = std::min(from, anchor);
    }
  }
  return from;
}

absl::Status PastReader::ReadState(AccountId account, Seq from, Seq seq, AccountState& state) {
  ASSIGN_OR_RETURN(const Seq last, Seek(account, from, seq));
  Posting posting;
  if (last <= base_seq() && seq >= base_seq()) {
    ASSIGN_OR_RETURN(const StoredAccount stored, base_->ReadAccount(account, page_));
    posting = {.balance = stored.balance,
               .version = stored.version,
               .held = stored.held,
               .overdraft = stored.controls ? stored.controls->settings.overdraft : 0};
  } else if (last != shared_.names()[account].opened_seq()) {
    RETURN_IF_ERROR(Read(account, last).status());
    posting = entry_.posting(entry_.PartyOf(account));
  }
  state.balance = posting.balance;
  state.available = posting.available();
  state.version = posting.version;
  state.held = posting.held;
  return absl::OkStatus();
}

absl::StatusOr<Seq> PastReader::Read(AccountId account, Seq seq) {
  if (seq <= base_seq() && store_.history().archive() == nullptr) return HistoryGone(seq);
  RETURN_IF_ERROR(Reach(seq - 1));
  RETURN_IF_ERROR(cursor_.Read(seq, entry_));
  const Party party = entry_.PartyOf(account);
  if (party != kOutsideParty) return seq - entry_.posting(party).back;
  return DerivedDamage(fmt::format("entry {} is not in the history that leads to it", seq));
}

// Gives one of the account's entries from which the walk to `seq` is short, or the largest Seq.
absl::StatusOr<Seq> PastReader::AnchorFrom(AccountId account, Seq seq) {
  // An anchor moves from memory to the store, so looking in that order misses none.
  if (!recent_anchors_) {
    const FairLock lock(shared_.mutex);
    recent_anchors_ = shared_.books.RecentAnchors();
  }
  Seq first = std::numeric_limits<Seq>::max();
  for (const Anchor& anchor : *recent_anchors_) {
    if (anchor.account == account && anchor.seq >= seq) first = std::min(first, anchor.seq);
  }
  RETURN_IF_ERROR(store_.ScanRecords(RecordKey(RecordKind::kAnchor, account, seq),
                                     RecordKey(RecordKind::kAnchor, account, first), 1,
                                     [&](std::string_view key, std::string_view /*value*/) {
                                       first = LastNumberOf(key);
                                       return absl::OkStatus();
                                     }));
  if (seq >= base_seq()) return first;
  ASSIGN_OR_RETURN(const Snapshot* snapshot, SnapshotFrom(seq));
  ASSIGN_OR_RETURN(const Seq archived, snapshot->AnchorFrom(account, seq));
  return std::min(first, archived);
}

absl::StatusOr<const Snapshot*> PastReader::SnapshotFrom(Seq seq) {
  RETURN_IF_ERROR(Reach(seq));
  if (archived_ == nullptr) {
    ASSIGN_OR_RETURN(archived_, Snapshot::FirstFrom(*store_.history().archive(), seq));
    if (archived_ == nullptr || archived_->seq() > base_seq()) archived_ = base_;
  }
  return archived_.get();
}

absl::StatusOr<PastTurnover> PastReader::TurnoverBy(Seq seq) {
  PastTurnover past;
  RETURN_IF_ERROR(AdvanceTurnover(store_, seq, past));
  if (past.seq >= base_seq()) return past;
  if (seq >= base_seq()) return PastTurnover{base_seq(), base_->header().turnovers};
  ASSIGN_OR_RETURN(const Snapshot* snapshot, SnapshotFrom(seq));
  const SnapshotHeader& header = snapshot->header();
  if (header.seq == seq) return PastTurnover{seq, header.turnovers};
  if (header.previous_seq <= past.seq || header.previous_seq > seq) return past;
  return PastTurnover{header.previous_seq, header.previous_turnovers};
}

}  // namespace hotledger
