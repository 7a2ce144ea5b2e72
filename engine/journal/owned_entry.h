// An entry that is kept apart from its block.

#ifndef ENGINE_JOURNAL_OWNED_ENTRY_H_
#define ENGINE_JOURNAL_OWNED_ENTRY_H_

#include <string>
#include <string_view>
#include <vector>

#include "engine/journal/journal.h"

namespace hotledger {

// Encodes `entry` with its time and author, which a block would otherwise hold for it.
std::string EncodeAlone(const EncodedEntry& entry);
// The reverse. The result views `bytes`.
absl::StatusOr<EncodedEntry> DecodeAlone(Seq seq, std::string_view bytes);

// An entry with a copy of the bytes that it views, or nothing.
class OwnedEntry {
 public:
  const Entry* get() const { return present_ ? &entry_ : nullptr; }
  size_t bytes() const { return present_ ? bytes_.size() : 0; }
  void Reset() { present_ = false; }

  absl::Status Read(JournalCursor& cursor, Seq seq);

  // `bytes` come from EncodeAlone.
  absl::Status Decode(Seq seq, std::string_view bytes);

  // Keeps the entry only if `wanted` accepts it, and returns whether there is one left.
  template <class Wanted>
  bool KeepIf(const Wanted& wanted) {
    return present_ = present_ && wanted(entry_);
  }

 private:
  absl::Status Assign(EncodedEntry encoded);

  bool present_ = false;
  std::vector<char> bytes_;
  Entry entry_;
};

}  // namespace hotledger

#endif  // ENGINE_JOURNAL_OWNED_ENTRY_H_
