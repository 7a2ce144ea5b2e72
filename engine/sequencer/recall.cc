#include "engine/sequencer/recall.h"

#include <utility>

namespace hotledger {
namespace {

// Looking ahead has a cost for every request, so it waits for a sign that more old keys follow.
constexpr size_t kOldKeysWorthALook = 4;

}  // namespace

Recall::Recall(KeyIndex& keys, const Hasher& hasher, const Journal& journal, const OpenHolds& holds,
               const Tuning& tuning, std::function<void()> catch_up)
    : keys_(keys),
      hasher_(hasher),
      journal_(journal),
      holds_(holds),
      catch_up_(std::move(catch_up)),
      read_ahead_(keys, journal, tuning.read_threads),
      group_commands_(tuning.group_commands),
      cursor_(journal, JournalCursor::Sees::kOpenGroupToo) {}

void Recall::BeginGroup(std::span<const std::shared_ptr<Job>> jobs) {
  jobs_ = jobs;
  if (std::exchange(old_keys_, 0) >= kOldKeysWorthALook) read_ahead_.Start(jobs_, group_commands_);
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
    ++old_keys_;
    return &entry_;
  }
  const auto confirm = [&](Seq seq) -> absl::StatusOr<bool> {
    RETURN_IF_ERROR(Read(seq, entry_));
    return has_key();
  };
  ASSIGN_OR_RETURN(const bool found, keys_.Find(hash, confirm));
  if (found && entry_.seq <= keys_.sealed_seq() && ++old_keys_ == kOldKeysWorthALook &&
      !read_ahead_.started()) {
    read_ahead_.Start(jobs_, group_commands_);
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
