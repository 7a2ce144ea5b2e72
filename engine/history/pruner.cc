#include "engine/history/pruner.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/memory_reserve.h"
#include "engine/records.h"

namespace hotledger {
namespace {

using std::chrono::milliseconds;

// A closing ledger still makes a snapshot of this many entries and accounts.
constexpr int64_t kClosingWork = 1 << 20;

}  // namespace

absl::Status Pruner::OpenBase() {
  const std::shared_ptr<const HistoryBase> base = history_.base();
  if (base->seq == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::shared_ptr<const Snapshot> snapshot,
                   Snapshot::Open(history_.local(), base->snapshot));
  const MutexLock lock(mutex_);
  base_ = std::move(snapshot);
  return absl::OkStatus();
}

absl::Status Pruner::Start() {
  ASSIGN_OR_RETURN(const std::vector<ObjectInfo> objects,
                   ListTables(history_.local(), kSnapshotFolder));
  for (const ObjectInfo& object : objects) {
    const Seq seq = SeqsOf(object).last_seq;
    if (object == history_.base()->snapshot) {
      snapshots_.push_back(base());
      continue;
    }
    // Any other can be made again, so one that is damaged, or from another history, is only
    // deleted.
    absl::StatusOr<std::shared_ptr<const Snapshot>> snapshot = absl::DataLossError("");
    if (seq > base_seq() && seq <= journal_.durable_seq())
      snapshot = Snapshot::Open(history_.local(), object);
    if (!snapshot.ok() && !absl::IsDataLoss(snapshot.status())) return snapshot.status();
    if (snapshot.ok() &&
        CheckBelongs(journal_, "snapshot", seq,
                     static_cast<int64_t>(HeaderOf((*snapshot)->header().block).checksum))
            .ok()) {
      snapshots_.push_back(*std::move(snapshot));
    } else if (!store_.read_only()) {
      RETURN_IF_ERROR(history_.local().Delete(object.name));
    }
  }
  if (keys_.cold_seq() > 0) keys_.Cool(keys_.cold_seq(), KeysOfHolds(keys_.cold_seq()));
  started_ = true;
  return absl::OkStatus();
}

std::shared_ptr<const Snapshot> Pruner::base() const {
  const MutexLock lock(mutex_);
  return base_;
}

absl::StatusOr<bool> Pruner::Step() {
  if (!started_) return false;
  if (maker_) return ContinueSnapshot();
  if (!snapshots_.empty() && keys_.kept_seq() < snapshots_.back()->seq()) {
    RETURN_IF_ERROR(keys_.ImportKeptOf(*snapshots_.back()));
    return true;
  }
  ASSIGN_OR_RETURN(const std::optional<Present> now, ReadPresent());
  if (!now) return false;
  for (const auto step : {&Pruner::CoolKeys, &Pruner::AdvanceBase, &Pruner::DeleteSnapshot,
                          &Pruner::SweepAnchors, &Pruner::BeginSnapshot}) {
    ASSIGN_OR_RETURN(const bool worked, (this->*step)(*now));
    if (worked) return true;
  }
  return false;
}

// It is empty if there is nothing to prune, or if the books have a change that is not yet durable.
absl::StatusOr<std::optional<Pruner::Present>> Pruner::ReadPresent() {
  Present now{.seq = journal_.durable_seq()};
  {
    const FairLock lock(shared_.mutex);
    now.seq = std::min<Seq>(now.seq, shared_.posted_seq);  // A standby posts after it has synced.
    now.retention = shared_.books.retention();
    now.rewinds = shared_.books.rewinds();
    now.accounts = shared_.books.accounts().size();
    now.oldest_read_seq = shared_.read_leases.Floor(shared_.posted_seq);
  }
  keys_.SetAgeing(now.retention.keys_ms.has_value());
  history_.SetRetained(now.retention.keys_ms.has_value());
  if (now.seq == 0 || (now.retention.seq == 0 && history_.archive() == nullptr) ||
      now.retention.seq > now.seq || (!now.rewinds->empty() && now.rewinds->back().seq > now.seq)) {
    return std::nullopt;
  }
  ASSIGN_OR_RETURN(now.time, TimeAt(now.seq, now));
  return now;
}

absl::StatusOr<Time> Pruner::TimeAt(Seq seq, const Present& now) const {
  ASSIGN_OR_RETURN(const BlockHeader header, JournalCursor(journal_).HeaderAt(seq));
  return CorrectedTime(*now.rewinds, seq, header.time);
}

// If the closing of a hold is lost in a crash, the next start lists that hold again.
std::vector<KeyRecord> Pruner::KeysOfHolds(Seq up_to) {
  std::vector<KeyRecord> keys;
  Entry hold;
  const FairLock lock(shared_.mutex);
  for (const Seq seq : shared_.books.holds().All(up_to)) {
    shared_.books.holds().Get(seq, hold);
    keys.push_back({hasher_.OfKey(LabelsOf(hold.command).key), seq});
  }
  return keys;
}

absl::StatusOr<bool> Pruner::CoolKeys(const Present& now) {
  const std::optional<Seq> seq = keys_.NextColdSeq();
  if (!seq || *seq > std::min(keys_.kept_seq(), now.seq)) return false;
  ASSIGN_OR_RETURN(const Time time, TimeAt(*seq, now));
  if (!now.retention.HasForgotten(time, now.time)) return false;
  keys_.Cool(*seq, KeysOfHolds(*seq));
  RETURN_IF_ERROR(keys_.SaveCooling());
  return true;
}

absl::StatusOr<bool> Pruner::AdvanceBase(const Present& now) {
  // A checkpoint that is under way will still read the block at its seq.
  if (!now.retention.history_ms || checkpointer_.busy()) return false;
  const Seq safe_seq = history_.archive() != nullptr ? history_.gauges({}).archived_seq
                       : now.retention.discard       ? now.seq
                                                     : 0;
  const auto found =
      std::find_if(snapshots_.rbegin(), snapshots_.rend(), [&](const auto& snapshot) {
        const Time time = now.TimeOf(*snapshot);
        return snapshot->seq() <= std::min(safe_seq, now.oldest_read_seq) &&
               time < now.time - milliseconds(*now.retention.history_ms) &&
               now.retention.HasForgotten(time, now.time);
      });
  if (found == snapshots_.rend() || (*found)->seq() <= base_seq()) return false;

  // Commands and reads stop using the old entries first, and only then may those go.
  const Seq cold_seq = std::max(keys_.cold_seq(), (*found)->seq());
  keys_.Cool(cold_seq, KeysOfHolds(cold_seq), *found);
  {
    const MutexLock lock(mutex_);
    base_ = *found;
  }
  RETURN_IF_ERROR(history_.AdvanceBase((*found)->object()));
  RETURN_IF_ERROR(keys_.SaveCooling());
  return true;
}

// The node needs its base, its latest snapshot, and enough between them for the base to move in
// steps.
absl::StatusOr<bool> Pruner::DeleteSnapshot(const Present& now) {
  for (auto at = snapshots_.begin(); snapshots_.end() - at > 1; ++at) {
    const Seq seq = (*at)->seq();
    const bool is_a_step =
        now.retention.history_ms &&
        (at == snapshots_.begin() ||
         now.TimeOf(**at) - now.TimeOf(**(at - 1)) >= milliseconds(*now.retention.history_ms / 16));
    if (seq == base_seq() || (seq > base_seq() && is_a_step)) continue;
    RETURN_IF_ERROR(history_.local().Delete((*at)->object().name));
    snapshots_.erase(at);
    return true;
  }
  return false;
}

// Anchors are stored by account, so finding the old ones takes a pass over all. Reads of archived
// history use those in the archive's snapshots.
absl::StatusOr<bool> Pruner::SweepAnchors(const Present& now) {
  if (sweep_from_.empty()) {
    if (closing_ || 4 * (base_seq() - swept_seq_) <= now.seq - base_seq()) return false;
    swept_seq_ = base_seq();
    sweep_from_ = RecordKey(RecordKind::kAnchor);
  }
  std::vector<std::string> old;
  int64_t seen = 0;
  std::string last;
  RETURN_IF_ERROR(store_.ScanRecords(
      sweep_from_, RecordKey(RecordKind::kAnchor, std::numeric_limits<AccountId>::max()),
      static_cast<size_t>(tuning_.snapshot_step_entries),
      [&](std::string_view key, std::string_view /*value*/) {
        ++seen;
        last = key;
        if (LastNumberOf(key) <= swept_seq_) old.push_back(last);
        return absl::OkStatus();
      }));
  sweep_from_ = seen == tuning_.snapshot_step_entries && !closing_ ? last + '\0' : "";
  if (!old.empty()) RETURN_IF_ERROR(store_.EraseRecords(old));
  return true;
}

absl::StatusOr<bool> Pruner::BeginSnapshot(const Present& now) {
  const std::shared_ptr<const Snapshot> previous = snapshots_.empty() ? nullptr : snapshots_.back();
  const Seq previous_seq = previous != nullptr ? previous->seq() : 0;
  const Retention& retention = now.retention;
  const Seq entries = now.seq - previous_seq;
  if (entries <= 0 || (!retention.keys_ms && history_.archive() == nullptr)) return false;

  Seq seq = entries >= std::max(tuning_.snapshot_entries, 16 * now.accounts) ? now.seq : 0;
  if (retention.keys_ms) {
    const milliseconds period(
        std::min(*retention.keys_ms / 4, retention.history_ms.value_or(kNoLimit) / 16));
    ASSIGN_OR_RETURN(const Time first_time, TimeAt(previous_seq + 1, now));
    const Time::duration age = now.time - first_time;
    // A snapshot costs all accounts, which a few entries are worth only now and then.
    if (age > period && (16 * entries >= now.accounts || age > std::chrono::hours(1))) {
      // After a long time without one, the first goes straight to where the base may move.
      const Time oldest_needed = now.time - milliseconds(retention.history_ms.value_or(0)) -
                                 kCallerClockSlack - milliseconds(1);
      ASSIGN_OR_RETURN(
          seq, JournalCursor(journal_).SeqAt(std::max(first_time + period, oldest_needed), now.seq,
                                             *now.rewinds));
    }
  }
  const int64_t work = seq - previous_seq + now.accounts;
  constexpr int64_t kAccountBytes = 64;
  if (seq <= previous_seq || (closing_ && work > kClosingWork) ||
      store_.SpareBytes() < kAccountBytes * now.accounts ||
      store_.SpareMemoryBytes() < kBytesToCopyAnAccount * now.accounts)
    return false;
  maker_.emplace(history_, journal_, tuning_, previous, seq);
  return true;
}

absl::StatusOr<bool> Pruner::ContinueSnapshot() {
  if (closing_ && maker_->work_left() > kClosingWork) {
    maker_.reset();
    return false;
  }
  const absl::StatusOr<std::optional<ObjectInfo>> made = maker_->Step();
  if (made.ok() && !*made) return true;
  maker_.reset();
  // If the damage is in the previous snapshot, the next attempt starts from an older one.
  if (absl::IsDataLoss(made.status()) && !snapshots_.empty() &&
      snapshots_.back()->seq() > base_seq()) {
    RETURN_IF_ERROR(history_.local().Delete(snapshots_.back()->object().name));
    snapshots_.pop_back();
    return true;
  }
  RETURN_IF_ERROR(made.status());
  ASSIGN_OR_RETURN(std::shared_ptr<const Snapshot> snapshot,
                   Snapshot::Open(history_.local(), **made));
  snapshots_.push_back(std::move(snapshot));
  return true;
}

}  // namespace hotledger
