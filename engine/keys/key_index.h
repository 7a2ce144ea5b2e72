// Remembers every key for good, at two to three bytes of memory each.
//
// Recent keys sit in a table. A full table is frozen, then sealed to a run on disk, and a filter
// over all runs keeps new keys away from them. The index only suggests seqs: its user compares the
// whole key in the journal, so a collision costs a read and never a payment.

#ifndef ENGINE_KEYS_KEY_INDEX_H_
#define ENGINE_KEYS_KEY_INDEX_H_

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/format/codec.h"
#include "engine/format/hash.h"
#include "engine/keys/key_filter.h"
#include "engine/keys/key_run.h"
#include "engine/keys/key_table.h"
#include "engine/store.h"
#include "engine/tuning.h"

namespace hotledger {

// The ledger's own seeded hashes. For any thread.
class Hasher {
 public:
  Hasher(uint64_t seed, int key_bits) : seed_(seed), key_mask_(~uint64_t{0} << (64 - key_bits)) {}

  uint64_t OfAccount(std::string_view name) const { return Hash(name, seed_); }
  KeyHash OfKey(std::string_view key) const { return Hash(key, seed_) & key_mask_; }
  KeyHash OfSequel(Seq original, int64_t sequel) const {
    return Hash(BytesOf(std::array{original, sequel}), ~seed_) & key_mask_;
  }

 private:
  uint64_t seed_;
  uint64_t key_mask_;
};

// How many commands ahead a key's cache misses are started.
inline constexpr size_t kKeyPrefetchDistance = 12;

// One thread's scratch space.
struct KeySearch {
  std::vector<Seq> seqs;
  std::string page;
};

// Everything here needs the engine's lock, whose holder may lend the const calls to other threads.
// KeyMaintenance does the slow work outside it.
class KeyIndex {
 public:
  KeyIndex(Store& store, const Tuning& tuning);

  void Prefetch(KeyHash hash) const {
    active_->Prefetch(hash);
    for (const Frozen& frozen : frozen_) frozen.table->Prefetch(hash);
    PrefetchSealed(hash);
  }
  void PrefetchSealed(KeyHash hash) const { filter_->Prefetch(hash); }

  // False for nearly every new key, and never for a known one. These read no disk.
  bool MayContain(KeyHash hash) {
    FindInTables(hash);
    return !search_.seqs.empty() || MayBeSealed(hash);
  }
  bool MayBeSealed(KeyHash hash) const { return filter_->MayContain(hash); }

  // Offers the seqs that have `hash` to `confirm`, which returns absl::StatusOr<bool>, until it
  // accepts one. Returns whether it did.
  template <class Confirm>
  absl::StatusOr<bool> Find(KeyHash hash, Confirm confirm) {
    FindInTables(hash);
    ASSIGN_OR_RETURN(const bool recent, Offer(search_.seqs, confirm));
    if (recent || !MayBeSealed(hash)) return recent;
    return FindSealed(hash, search_, confirm);
  }

  // The same, on disk only.
  template <class Confirm>
  absl::StatusOr<bool> FindSealed(KeyHash hash, KeySearch& search, Confirm confirm) const {
    for (const KeyRun& run : runs_) {
      search.seqs.clear();
      RETURN_IF_ERROR(run.Find(store_, hash, search.page, search.seqs));
      ASSIGN_OR_RETURN(const bool accepted, Offer(search.seqs, confirm));
      if (accepted) return true;
    }
    return false;
  }

  Seq sealed_seq() const { return runs_.empty() ? 0 : runs_.back().last_seq; }

  // Seqs must not fall. An entry may add two hashes.
  void Add(KeyHash hash, Seq seq) { active_->Add(hash, seq); }

  // Freezes the table if it is full, given that it has all keys up to `last_seq`. Call this at
  // least once for each group.
  void FreezeIfFull(Seq last_seq) {
    if (std::max(static_cast<Seq>(active_->size()), last_seq - active_after_seq_) >= table_size_) {
      Freeze(last_seq);
    }
  }
  void Freeze(Seq last_seq);

  // How many tables wait to be sealed. For any thread.
  size_t backlog() const { return backlog_.load(std::memory_order_relaxed); }

 private:
  friend class Audit;
  friend class KeyMaintenance;

  struct Frozen {
    std::unique_ptr<KeyTable> table;
    Seq last_seq;
  };

  template <class Confirm>
  static absl::StatusOr<bool> Offer(const std::vector<Seq>& seqs, Confirm& confirm) {
    for (const Seq seq : seqs) {
      ASSIGN_OR_RETURN(const bool accepted, confirm(seq));
      if (accepted) return true;
    }
    return false;
  }

  void FindInTables(KeyHash hash) {
    search_.seqs.clear();
    active_->Find(hash, search_.seqs);
    for (const Frozen& frozen : frozen_) frozen.table->Find(hash, search_.seqs);
  }

  Store& store_;
  const Seq table_size_;
  const size_t table_capacity_;

  std::unique_ptr<KeyTable> active_;
  Seq active_after_seq_ = 0;
  std::vector<Frozen> frozen_;  // Oldest first.
  std::atomic<size_t> backlog_ = 0;
  std::unique_ptr<KeyTable> spare_;  // Cleared off the hot path, to be the next active one.
  std::vector<KeyRun> runs_;         // Oldest, and so largest, first.
  std::unique_ptr<KeyFilter> filter_;

  KeySearch search_;
};

}  // namespace hotledger

#endif  // ENGINE_KEYS_KEY_INDEX_H_
