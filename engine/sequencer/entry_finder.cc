#include "engine/sequencer/entry_finder.h"

#include <algorithm>

namespace hotledger {

template <class Wanted>
absl::StatusOr<bool> EntryFinder::FindInGroup(KeyHash hash, const Wanted& wanted,
                                              OwnedEntry& into) {
  into.Reset();
  for (const Seq seq : keys_.SeqsAfter(fetcher_.last_seq(), hash)) {
    if (seq > journal_.head().seq) shards_.Finish(now_);  // The entry still waits for its shard.
    RETURN_IF_ERROR(into.Read(open_group_, seq));
    if (into.KeepIf(wanted)) return true;
  }
  return false;
}

absl::StatusOr<const Entry*> EntryFinder::FindFirst(std::string_view key,
                                                    const FetchedRequest& one) {
  ASSIGN_OR_RETURN(const bool in_group,
                   FindInGroup(one.request.key_hash, HasKey(key), in_group_.first));
  if (in_group || one.fetched == nullptr) return in_group_.first.get();
  // A hold that was fetched from the base is only there for as long as it is open.
  const Entry* const entry = one.fetched->first.get();
  return entry != nullptr && (entry->seq > fetcher_.base_seq() ||
                              IsOpenHold(*entry, books_.holds()) || IsKept(*entry))
             ? entry
             : nullptr;
}

bool EntryFinder::StopsRepeat(const Entry& first) const {
  return !books_.retention().HasForgotten(CorrectedTime(*books_.rewinds(), first.seq, first.time),
                                          now_) ||
         IsKept(first) || IsOpenHold(first, books_.holds());
}

absl::StatusOr<Original> EntryFinder::FindOriginal(std::string_view key, const FetchedRequest& one,
                                                   std::span<const Entry> steps) {
  const auto step = std::find_if(steps.begin(), steps.end(), HasKey(key));
  const Entry* entry = step != steps.end() ? &*step : nullptr;
  if (entry == nullptr) {
    ASSIGN_OR_RETURN(const bool in_group,
                     FindInGroup(one.request.original_hash, HasKey(key), in_group_.original));
    entry = (in_group || one.fetched == nullptr ? in_group_ : *one.fetched).original.get();
  }
  if (entry == nullptr) return Original{};
  ASSIGN_OR_RETURN(Original original, FateOf(*entry, one));
  for (const Entry& later : steps) {
    if (later.original == entry->seq && later.sequel != 0) original.last_sequel = &later;
  }
  return original;
}

absl::StatusOr<Original> EntryFinder::FateOf(const Entry& entry, const FetchedRequest& one) {
  Original original{.entry = &entry, .open = IsOpenHold(entry, books_.holds())};
  if (original.open) return original;
  // Its refunds may have left the node with it, so even a kept entry can no longer be refunded.
  if (entry.seq <= fetcher_.base_seq()) return Original{};
  if (entry.seq <= fetcher_.last_seq()) {
    original.last_sequel = one.fetched->last_sequel.get();
    original.stored_grants = one.fetched->stored_grants;
  }
  in_group_.last_sequel.Reset();
  RETURN_IF_ERROR(FindLastSequel(hasher_, entry.seq,
                                 original.last_sequel != nullptr ? original.last_sequel->sequel : 0,
                                 fetcher_.hints().For(entry.seq), in_group_.last_sequel, scratch_,
                                 [this](KeyHash hash, const auto& wanted, OwnedEntry& into) {
                                   return FindInGroup(hash, wanted, into);
                                 }));
  if (const Entry* const later = in_group_.last_sequel.get()) original.last_sequel = later;
  return original;
}

absl::StatusOr<const Entry*> EntryFinder::FindOpening(const Account& account,
                                                      const FetchedRequest& one) {
  if (account.opened_seq() <= fetcher_.last_seq()) return one.fetched->first.get();
  RETURN_IF_ERROR(in_group_.first.Read(open_group_, account.opened_seq()));
  return in_group_.first.get();
}

absl::Status EntryFinder::AppendFirstReply(std::string& out, const Entry& first,
                                           const FetchedRequest& one, bool replayed) {
  if (!first.group || !first.ok()) {
    AppendReceipt(out, first, books_.accounts(), replayed);
    return absl::OkStatus();
  }
  const bool fetched = first.seq <= fetcher_.last_seq();
  in_group_.steps.resize(static_cast<size_t>(first.group->entries));
  List<const Entry*> steps;
  for (size_t i = 0; i < in_group_.steps.size(); ++i) {
    if (!fetched)
      RETURN_IF_ERROR(in_group_.steps[i].Read(open_group_, first.seq + 1 + static_cast<Seq>(i)));
    steps.push_back((fetched ? *one.fetched : in_group_).steps[i].get());
  }
  AppendGroupReceipt(out, first, steps, books_.accounts(), replayed);
  return absl::OkStatus();
}

}  // namespace hotledger
