// The keys of the latest entries, in memory.

#ifndef ENGINE_KEYS_KEY_TABLE_H_
#define ENGINE_KEYS_KEY_TABLE_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/base/check.h"
#include "engine/base/huge_array.h"
#include "hotledger/commands.h"

namespace hotledger {

// 48 bits of a key's seeded hash, in the top of the word. It only ever suggests an entry.
using KeyHash = uint64_t;

struct KeyRecord {
  KeyHash hash;
  Seq seq;
};

// Maps a hash to any number of seqs. Records sit in a log, in order; the table that is probed at
// random holds only four bytes for each: its place in the log, and a few bits of its hash.
class KeyTable {
 public:
  explicit KeyTable(size_t capacity)
      : place_mask_(std::bit_ceil(static_cast<uint32_t>(capacity) + 1) - 1),
        // The log fills in order, and faulting in a huge page would stall a command.
        log_(capacity, /*huge_pages=*/false),
        slots_(capacity * 2) {}

  size_t size() const { return size_; }
  std::span<const KeyRecord> records() const { return log_.first(size_); }

  void Prefetch(KeyHash hash) const { StartFetching(&slots_[Home(hash)]); }

  // A place in the table at which a search for some hash ended. While it stays free, no record with
  // that hash has been added since.
  using Vacancy = uint32_t;
  void PrefetchVacancy(Vacancy vacancy) const { StartFetching(&slots_[vacancy]); }
  bool IsFree(Vacancy vacancy) const { return slots_[vacancy] == 0; }

  void Add(KeyHash hash, Seq seq) { Add(hash, seq, static_cast<Vacancy>(Home(hash))); }

  // `vacancy` must come from a search for `hash`.
  void Add(KeyHash hash, Seq seq, Vacancy vacancy) {
    INVARIANT(size_ < log_.size());
    size_t at = vacancy;
    while (slots_[at] != 0) at = After(at);
    log_[size_++] = {hash, seq};
    slots_[at] = Tag(hash) | static_cast<uint32_t>(size_);
  }

  // Adds the seqs that have `hash` to `seqs`.
  Vacancy Find(KeyHash hash, std::vector<Seq>& seqs) const {
    size_t at = Home(hash);
    for (; slots_[at] != 0; at = After(at)) {
      if ((slots_[at] & ~place_mask_) != Tag(hash)) continue;
      const KeyRecord& record = log_[(slots_[at] & place_mask_) - 1];
      if (record.hash == hash) seqs.push_back(record.seq);
    }
    return static_cast<Vacancy>(at);
  }

  void Clear() {
    std::fill(slots_.begin(), slots_.end(), 0);
    size_ = 0;
  }

 private:
  size_t Home(KeyHash hash) const { return (hash >> 32) * slots_.size() >> 32; }
  size_t After(size_t at) const { return at + 1 == slots_.size() ? 0 : at + 1; }
  uint32_t Tag(KeyHash hash) const { return static_cast<uint32_t>(hash) & ~place_mask_; }

  uint32_t place_mask_;
  HugeArray<KeyRecord> log_;
  HugeArray<uint32_t> slots_;
  size_t size_ = 0;
};

}  // namespace hotledger

#endif  // ENGINE_KEYS_KEY_TABLE_H_
