#include "engine/loop/recall.h"

#include <utility>

namespace hotledger {

Recall::Recall(KeyIndex& keys, const Hasher& hasher, const Journal& journal, const OpenHolds& holds,
               size_t read_threads, std::function<void()> catch_up)
    : keys_(keys),
      hasher_(hasher),
      journal_(journal),
      holds_(holds),
      catch_up_(std::move(catch_up)),
      read_ahead_(keys, journal, read_threads),
      cursor_(journal, JournalCursor::Sees::kOpenGroupToo) {}

void Recall::Expect(std::span<const std::shared_ptr<Job>> jobs) {
  jobs_ = jobs;
  if (!std::exchange(met_old_key_, false)) {
    read_ahead_.Clear();
    missed_ = 0;
  }
}

absl::Status Recall::Read(Seq seq, Entry& entry) {
  if (seq > journal_.head().seq) catch_up_();
  return cursor_.Read(seq, entry);
}

absl::StatusOr<const Entry*> Recall::BySeq(Seq seq) {
  RETURN_IF_ERROR(Read(seq, entry_));
  return &entry_;
}

absl::StatusOr<const Entry*> Recall::ByKey(std::string_view key, KeyHash hash) {
  const auto has_key = [&] {
    return entry_.op() != kOp<Expire> && LabelsOf(entry_.command).key == key;
  };
  if (read_ahead_.Get(hash, entry_) && has_key()) {
    met_old_key_ = true;
    return &entry_;
  }
  const auto confirm = [&](Seq seq) -> absl::StatusOr<bool> {
    RETURN_IF_ERROR(Read(seq, entry_));
    return has_key();
  };
  ASSIGN_OR_RETURN(const bool found, keys_.Find(hash, confirm));
  // Looking ahead has a cost for every request, so it waits for a sign that more old keys follow.
  constexpr size_t kMissesWorthALook = 4;
  if (found && entry_.seq <= keys_.sealed_seq() && ++missed_ == kMissesWorthALook) {
    missed_ = 0;
    met_old_key_ = true;
    read_ahead_.Fetch(jobs_);
  }
  return found ? &entry_ : nullptr;
}

absl::StatusOr<Original> Recall::OriginalOf(std::string_view key, KeyHash hash) {
  Original original;
  ASSIGN_OR_RETURN(original.entry, ByKey(key, hash));
  if (original.entry == nullptr) return original;
  entry_.command = command_.assign(entry_.command);
  original.open = entry_.op() == kOp<Hold> && holds_.Contains(entry_.seq);
  if (original.open) return original;

  // Sequels are numbered without gaps: double to one that is missing, then halve back.
  int64_t present = 0;
  int64_t missing = 0;
  while (missing != present + 1) {
    const int64_t guess = missing == 0 ? 2 * present + 1 : (present + missing) / 2;
    ASSIGN_OR_RETURN(const bool found, FindSequel(entry_.seq, guess));
    (found ? present : missing) = guess;
  }
  if (present > 0) original.last_sequel = &sequel_;
  return original;
}

absl::StatusOr<bool> Recall::FindSequel(Seq original, int64_t sequel) {
  return keys_.Find(hasher_.OfSequel(original, sequel), [&](Seq seq) -> absl::StatusOr<bool> {
    RETURN_IF_ERROR(Read(seq, candidate_));
    if (candidate_.original != original || candidate_.sequel != sequel) return false;
    std::swap(sequel_, candidate_);
    return true;
  });
}

}  // namespace hotledger
