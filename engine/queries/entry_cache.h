// Copies of the entries that statements have read lately. Each line of a statement on a large
// ledger is in a block of its own, which costs far more to read than the line does.

#ifndef ENGINE_QUERIES_ENTRY_CACHE_H_
#define ENGINE_QUERIES_ENTRY_CACHE_H_

#include <array>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "engine/base/mutex.h"
#include "engine/journal/entry.h"

namespace hotledger {

// It takes no memory until it is used, and never much more than `max_bytes`. Only durable entries
// may be added, which never change. Thread-safe.
class EntryCache {
 public:
  explicit EntryCache(size_t max_bytes) : generation_bytes_(max_bytes / kParts / 2) {}

  // Copies what was added for the same account and seq, if it is still here.
  bool Find(AccountId account, Seq seq, std::string& bytes);

  // A large entry is left out.
  void Add(AccountId account, Seq seq, std::string_view bytes);

 private:
  static constexpr size_t kParts = 16;

  struct Generation {
    bool Find(Seq seq, std::string& bytes) const;

    absl::flat_hash_map<Seq, size_t> offsets;
    std::string records;
  };

  // Once `young` is full, it replaces `old`. An entry that is found in `old` is added again, so
  // those that are in use stay.
  struct Part {
    Mutex mutex;
    Generation young ABSL_GUARDED_BY(mutex);
    Generation old ABSL_GUARDED_BY(mutex);
  };

  Part& PartOf(AccountId account) { return parts_[static_cast<size_t>(account) % kParts]; }

  const size_t generation_bytes_;
  std::array<Part, kParts> parts_;
};

}  // namespace hotledger

#endif  // ENGINE_QUERIES_ENTRY_CACHE_H_
