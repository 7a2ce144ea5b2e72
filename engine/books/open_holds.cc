#include "engine/books/open_holds.h"

namespace hotledger {

namespace {

template <class Visit>
void ForEachPayer(const Entry& entry, Visit visit) {
  Party last = kOutsideParty;  // One account often pays all legs.
  for (const Move& move : entry.moves) {
    if (move.from != std::exchange(last, move.from)) visit(entry.posting(move.from).account);
  }
}

}  // namespace

void OpenHolds::Add(const Entry& entry, std::string_view record) {
  const Time deadline = entry.time + std::chrono::milliseconds(CommandOf<Hold>(entry).ttl_ms);
  if (record.empty()) {
    scratch_.clear();
    AppendEntry(scratch_, entry);
    record = scratch_;
  }
  by_seq_.emplace_hint(by_seq_.end(), entry.seq, Kept{entry.time, deadline, std::string(record)});
  Link(entry, entry.seq, deadline);
}

void OpenHolds::Link(const Entry& entry, Seq seq, Time deadline) {
  by_deadline_.emplace_hint(by_deadline_.end(), deadline, seq);
  ForEachPayer(entry, [&](AccountId payer) {
    by_payer_.emplace(payer, seq);
    by_payer_and_deadline_.emplace(payer, deadline, seq);
  });
}

void OpenHolds::Unlink(const Entry& entry, Seq seq, Time deadline) {
  by_deadline_.erase({deadline, seq});
  ForEachPayer(entry, [&](AccountId payer) {
    by_payer_.erase({payer, seq});
    by_payer_and_deadline_.erase({payer, deadline, seq});
  });
}

void OpenHolds::MoveDeadline(const Entry& entry, Seq seq, Time deadline) {
  const Time before = std::exchange(by_seq_.at(seq).deadline, deadline);
  if (before == deadline) return;
  Unlink(entry, seq, before);
  Link(entry, seq, deadline);
}

void OpenHolds::Close(const Entry& entry, Seq seq) {
  const auto found = by_seq_.find(seq);
  INVARIANT(found != by_seq_.end());
  Unlink(entry, seq, found->second.deadline);
  by_seq_.erase(found);
  if (!changed_.empty()) changed_.erase(seq);
}

void OpenHolds::Change(const Entry& entry, ChangedHold changed) {
  const Seq seq = changed.seq;
  MoveDeadline(entry, seq, changed.deadline);
  changed_[seq] = std::move(changed);
}

void OpenHolds::Post(const Entry& entry) {
  const Kept& kept = by_seq_.at(entry.original);
  const auto before = changed_.find(entry.original);
  ChangedHold changed{entry.original, entry.reservation.value(),
                      before != changed_.end() ? before->second.timed_at : kept.placed,
                      kept.deadline};
  if (entry.op() == kOp<Adjust>) {
    if (const std::optional<int64_t> ttl_ms = CommandOf<Adjust>(entry).ttl_ms) {
      changed.timed_at = entry.time;
      changed.deadline = entry.time + std::chrono::milliseconds(*ttl_ms);
    }
  }
  Change(entry, std::move(changed));
}

OpenHolds::Saved OpenHolds::Save(Seq seq) const {
  const Kept& kept = by_seq_.at(seq);
  const auto changed = changed_.find(seq);
  return {kept.placed, kept.deadline, kept.entry,
          changed != changed_.end() ? std::optional(changed->second) : std::nullopt};
}

void OpenHolds::Restore(const Entry& entry, Seq seq, Saved saved) {
  if (Contains(seq)) Close(entry, seq);
  by_seq_[seq] = {saved.placed, saved.deadline, std::move(saved.entry)};
  Link(entry, seq, saved.deadline);
  if (saved.changed) changed_[seq] = *std::move(saved.changed);
}

void OpenHolds::Correct(const Rewind& rewind) {
  Entry entry;
  for (auto& [seq, kept] : by_seq_) {
    const auto changed = changed_.find(seq);
    const Time timed_at = changed != changed_.end() ? changed->second.timed_at : kept.placed;
    const Time deadline = kept.deadline + (rewind.Correct(timed_at) - timed_at);
    kept.placed = rewind.Correct(kept.placed);
    if (changed != changed_.end()) {
      changed->second.timed_at = rewind.Correct(timed_at);
      changed->second.deadline = deadline;
    }
    Get(seq, entry);
    MoveDeadline(entry, seq, deadline);
  }
}

std::optional<Time> OpenHolds::Get(Seq seq, Entry& entry) const {
  const auto found = by_seq_.find(seq);
  if (found == by_seq_.end()) return std::nullopt;
  const EncodedEntry encoded{
      .seq = seq, .time = found->second.placed, .record = Reader(found->second.entry).Record()};
  INVARIANT(encoded.Decode(entry));
  return found->second.deadline;
}

std::optional<OpenHolds::Due> OpenHolds::Earliest() const {
  if (by_deadline_.empty()) return std::nullopt;
  return Due{by_deadline_.begin()->first, by_deadline_.begin()->second};
}

std::optional<OpenHolds::Due> OpenHolds::EarliestOf(AccountId account) const {
  const auto first = by_payer_and_deadline_.lower_bound({account, Time::min(), 0});
  if (first == by_payer_and_deadline_.end() || std::get<0>(*first) != account) return std::nullopt;
  return Due{std::get<1>(*first), std::get<2>(*first)};
}

std::vector<ChangedHold> OpenHolds::AllChanged() const {
  std::vector<ChangedHold> all;
  all.reserve(changed_.size());
  for (const auto& [seq, changed] : changed_) all.push_back(changed);
  return all;
}

std::vector<Seq> OpenHolds::DrawingOn(AccountId account, Seq before_seq, size_t limit) const {
  std::vector<Seq> seqs;
  auto at = by_payer_.lower_bound({account, before_seq});
  while (seqs.size() < limit && at != by_payer_.begin() && (--at)->first == account) {
    seqs.push_back(at->second);
  }
  return seqs;
}

std::vector<Seq> OpenHolds::All(Seq up_to) const {
  std::vector<Seq> seqs;
  for (auto at = by_seq_.begin(); at != by_seq_.end() && at->first <= up_to; ++at)
    seqs.push_back(at->first);
  return seqs;
}

}  // namespace hotledger
