#include "engine/queries/past_reader.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/access/visibility.h"
#include "engine/records.h"

namespace hotledger {
namespace {

constexpr int kStepsWorthAnAnchor = 2;

}  // namespace

PastReader::PastReader(SharedBooks& shared, const Journal& journal, Store& store,
                       std::shared_ptr<const Snapshot> base, bool may_use_archive)
    : shared_(shared),
      journal_(journal),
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

absl::StatusOr<Seq> PastReader::Seek(AccountId account, Seq from, Seq seq, Trail trail) {
  for (int steps = 0; from > seq; ++steps) {
    ASSIGN_OR_RETURN(from, Read(account, from, trail));
    if (steps == kStepsWorthAnAnchor && from > seq) {
      ASSIGN_OR_RETURN(const Anchor anchor, AnchorFrom(account, trail, seq));
      from = std::min(from, anchor.seq);
    }
  }
  return from;
}

absl::StatusOr<Anchor> PastReader::SeekTotals(Anchor from, Seq seq) {
  const Seq opened = accounts()[from.account].opened_seq();
  if (seq <= opened) return Anchor{from.account, opened};
  for (int steps = 0; from.seq > seq; ++steps) {
    ASSIGN_OR_RETURN(from, StepBack(from));
    if (steps == kStepsWorthAnAnchor && from.seq > seq) {
      ASSIGN_OR_RETURN(const Anchor anchor, AnchorFrom(from.account, Trail::kChanges, seq));
      from = std::min(from, anchor);
    }
  }
  return from;
}

absl::StatusOr<Anchor> PastReader::StepBack(Anchor anchor) {
  ASSIGN_OR_RETURN(anchor.seq, Read(anchor.account, anchor.seq));
  const Party party = entry_.PartyOf(anchor.account);
  --anchor.version;
  anchor.balance -= entry_.ChangeOf(party);
  entry_.ForEachNetMove([&](const Move& move) {
    if (move.to == party) anchor.inflow -= move.amount;
  });
  return anchor;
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

absl::StatusOr<Seq> PastReader::Read(AccountId account, Seq seq, Trail trail) {
  if (seq <= base_seq() && store_.history().archive() == nullptr) return HistoryGone(seq);
  RETURN_IF_ERROR(Reach(seq - 1));
  RETURN_IF_ERROR(Load(account, seq, entry_copy_, entry_));
  if (trail == Trail::kRefusals) {
    for (const RefusalLink& link : entry_.refused) {
      if (link.account == account) return seq - link.back;
    }
  } else if (const Party party = entry_.PartyOf(account); party != kOutsideParty) {
    return seq - entry_.posting(party).back;
  }
  return DerivedDamage(fmt::format("entry {} is not in the history that leads to it", seq));
}

// A group shares its block with its steps, so this leaves the bytes of `entry_` in place.
absl::StatusOr<const Entry*> PastReader::ReadGroup(AccountId account) {
  RETURN_IF_ERROR(Load(account, entry_.seq - entry_.in_group.value().back, group_copy_, group_));
  return &group_;
}

absl::Status PastReader::Load(AccountId account, Seq seq, std::string& copy, Entry& entry) {
  const bool cached = cache_ != nullptr && cache_->Find(account, seq, copy);
  ASSIGN_OR_RETURN(const EncodedEntry encoded,
                   cached ? DecodeAlone(seq, copy) : cursor_.EncodedAt(seq));
  if (cache_ != nullptr && !cached) cache_->Add(account, seq, EncodeAlone(encoded));
  return ReadEntry(encoded, entry);
}

absl::StatusOr<bool> PastReader::SeesWhole(const Scope& scope, const Entry& entry) {
  if (!entry.in_group) return SeesEntry(scope, entry, accounts());
  const Seq first = entry.seq - entry.in_group->back;
  if (seen_group_.first == first) return seen_group_.second;
  bool whole = true;
  Entry member;
  for (Seq seq = first, last = first; whole && seq <= last; ++seq) {
    RETURN_IF_ERROR(cursor_.Read(seq, member));
    if (member.group) last += member.group->entries;
    whole = SeesEntry(scope, member, accounts());
  }
  seen_group_ = {first, whole};
  return whole;
}

// Most reads are of one account. A listing copies the anchors of all, so that it takes the lock
// only twice.
const std::vector<Anchor>& PastReader::RecentAnchorsWith(AccountId account) {
  if (!recent_anchors_ || (anchored_account_ != kNoAccount && anchored_account_ != account)) {
    anchored_account_ = recent_anchors_ ? kNoAccount : account;
    const FairLock lock(shared_.mutex);
    recent_anchors_ = shared_.books.RecentAnchors(0, anchored_account_);
  }
  return *recent_anchors_;
}

// Gives one of the account's entries from which the walk to `seq` is short, or the largest Seq.
absl::StatusOr<Anchor> PastReader::AnchorFrom(AccountId account, Trail trail, Seq seq) {
  // An anchor moves from memory to the store, so looking in that order misses none.
  Anchor first{account, std::numeric_limits<Seq>::max(), trail};
  for (const Anchor& anchor : RecentAnchorsWith(account)) {
    if (anchor.account == account && anchor.trail == trail && anchor.seq >= seq)
      first = std::min(first, anchor);
  }
  RETURN_IF_ERROR(store_.ScanRecords(
      AnchorKey(account, trail, seq), AnchorKey(account, trail, first.seq), 1,
      [&](std::string_view /*key*/, std::string_view value) {
        return value.empty() || Decode(value, first) ? absl::OkStatus()
                                                     : DerivedDamage("an anchor is malformed");
      }));
  if (seq >= base_seq()) return first;
  ASSIGN_OR_RETURN(const Snapshot* snapshot, SnapshotFrom(seq));
  ASSIGN_OR_RETURN(const Anchor archived, snapshot->AnchorFrom(account, trail, seq));
  return std::min(first, archived);
}

absl::StatusOr<const Snapshot*> PastReader::SnapshotFrom(Seq seq) {
  RETURN_IF_ERROR(Reach(seq));
  if (archived_ == nullptr || seq < archived_for_ || seq > archived_->seq()) {
    ASSIGN_OR_RETURN(archived_, Snapshot::FirstFrom(*store_.history().archive(), seq));
    if (archived_ == nullptr || archived_->seq() > base_seq()) archived_ = base_;
    archived_for_ = seq;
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
