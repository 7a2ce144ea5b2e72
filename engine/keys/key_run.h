// The keys of a stretch of history, stored on disk as one immutable page set.
//
// The top `page_bits` of a hash are its page's number, so a lookup reads one page and needs no
// index. A page is records of ten bytes, in no order: the hash (6), and the seq less `after_seq`
// (4).

#ifndef ENGINE_KEYS_KEY_RUN_H_
#define ENGINE_KEYS_KEY_RUN_H_

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "engine/format/fields.h"
#include "engine/keys/key_filter.h"
#include "engine/keys/key_table.h"
#include "engine/store.h"

namespace hotledger {

inline int64_t TopBits(KeyHash hash, int64_t bits) {
  return static_cast<int64_t>(hash >> 1 >> (63 - bits));
}

// One of 2^bits equal parts of all hashes. Work on a long run goes a slice at a time.
struct HashSlice {
  int64_t count() const { return int64_t{1} << bits; }
  KeyHash first() const { return static_cast<KeyHash>(index) << 1 << (63 - bits); }
  KeyHash last() const { return first() | ~KeyHash{0} >> bits; }
  bool Has(KeyHash hash) const { return TopBits(hash, bits) == index; }

  int64_t bits = 0;
  int64_t index = 0;
};

// The least `bits` for which `total` things in 2^bits parts are at most `each` to a part.
int64_t BitsToSplit(int64_t total, int64_t each);

struct KeyRun {
  static constexpr Seq kMaxSpan = std::numeric_limits<uint32_t>::max();

  // Adds the seqs that have `hash` to `seqs`. `page` is scratch space.
  absl::Status Find(PageStore& store, KeyHash hash, std::string& page,
                    std::vector<Seq>& seqs) const;

  // Adds the records in `slice` to `records`.
  absl::Status Read(PageStore& store, HashSlice slice, std::vector<KeyRecord>& records) const;

  // Writes the pages of `slice`, given all its records. The slice must cover at least one whole
  // page. It also adds them to `filters`, which is quicker once they are sorted.
  absl::Status Write(PageStore& store, HashSlice slice, std::span<const KeyRecord> records,
                     std::span<KeyFilter* const> filters = {});

  // Fails unless the page set is this run's, and reaches its end.
  absl::Status CheckPresent(PageStore& store) const;

  PageStore::PageSet set = 0;
  Seq after_seq = 0;  // It has the keys of the entries after this one,
  Seq last_seq = 0;   // up to this one.
  int64_t keys = 0;
  int64_t page_bits = 0;
  int64_t level = 0;  // How many merges its keys have been through.
  int64_t last_page_hash = 0;
};
BOOST_DESCRIBE_STRUCT(KeyRun, (),
                      (set, after_seq, last_seq, keys, page_bits, level, last_page_hash))

}  // namespace hotledger

#endif  // ENGINE_KEYS_KEY_RUN_H_
