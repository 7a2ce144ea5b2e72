// Finds earlier entries for the rules: by key, and by the entry that they follow.

#ifndef ENGINE_SEQUENCER_RECALL_H_
#define ENGINE_SEQUENCER_RECALL_H_

#include <functional>
#include <string_view>

#include "engine/books/books.h"
#include "engine/books/rules.h"
#include "engine/journal/journal.h"
#include "engine/keys/key_index.h"
#include "engine/sequencer/read_ahead.h"

namespace hotledger {

// Adds to `keys` the ways in which `entry` can be recalled. `key_hash` is that of its key, if any.
template <class Keys>
void Remember(const Entry& entry, KeyHash key_hash, const Hasher& hasher, Keys& keys) {
  if (entry.op() != kOp<Open> && entry.op() != kOp<Expire>) keys.Add(key_hash, entry.seq);
  if (entry.sequel != 0) keys.Add(hasher.OfSequel(entry.original, entry.sequel), entry.seq);
}

// For the sequencer alone. What it returns is valid until its next call, and the text of a command
// only until the next entry is written.
class Recall {
 public:
  // `catch_up` must write the entries that are in `keys` but not yet in `journal`.
  Recall(KeyIndex& keys, const Hasher& hasher, const Journal& journal, const OpenHolds& holds,
         const Tuning& tuning, std::function<void()> catch_up);

  // Between these, old keys of the requests in `jobs` may be read ahead.
  void BeginGroup(std::span<const std::shared_ptr<Job>> jobs);
  void EndGroup() { read_ahead_.Stop(); }

  absl::StatusOr<const Entry*> BySeq(Seq seq);

  // Null if the key is unused.
  absl::StatusOr<const Entry*> ByKey(std::string_view key, KeyHash hash);

  absl::StatusOr<Original> OriginalOf(std::string_view key, KeyHash hash);

 private:
  absl::Status Read(Seq seq, Entry& entry);
  absl::StatusOr<bool> FindSequel(Seq original, int64_t sequel);

  KeyIndex& keys_;
  const Hasher& hasher_;
  const Journal& journal_;
  const OpenHolds& holds_;
  std::function<void()> catch_up_;

  std::span<const std::shared_ptr<Job>> jobs_;
  ReadAhead read_ahead_;
  const size_t group_commands_;
  size_t old_keys_ = 0;  // Met in this group.
  JournalCursor cursor_;
  Entry entry_;
  std::string command_;  // A copy of an original's, which outlasts the search for its sequels.
  Entry candidate_;
  Entry sequel_;
};

}  // namespace hotledger

#endif  // ENGINE_SEQUENCER_RECALL_H_
