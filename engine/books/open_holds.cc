#include "engine/books/open_holds.h"

namespace hotledger {

void OpenHolds::Add(const Entry& entry) {
  const Time deadline = entry.time + std::chrono::milliseconds(CommandOf<Hold>(entry).ttl_ms);
  scratch_.clear();
  AppendEntry(scratch_, entry);
  by_seq_.emplace_hint(by_seq_.end(), entry.seq, Kept{entry.time, deadline, scratch_});
  by_deadline_.emplace_hint(by_deadline_.end(), deadline, entry.seq);
  for (const Move& move : entry.moves)
    by_payer_.emplace(entry.posting(move.from).account, entry.seq);
}

void OpenHolds::Close(const Entry& entry) {
  const auto found = by_seq_.find(entry.original);
  INVARIANT(found != by_seq_.end());
  by_deadline_.erase({found->second.deadline, entry.original});
  for (const Move& move : entry.moves) {
    by_payer_.erase({entry.posting(move.from).account, entry.original});
  }
  by_seq_.erase(found);
}

void OpenHolds::Correct(const Rewind& rewind) {
  for (auto& [seq, kept] : by_seq_) {
    const Time::duration change = rewind.Correct(kept.placed) - kept.placed;
    by_deadline_.erase({kept.deadline, seq});
    kept.placed += change;
    kept.deadline += change;
    by_deadline_.emplace(kept.deadline, seq);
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
