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

// Everything here needs the engine's lock. KeyUpkeep does the slow work outside it.
class KeyIndex {
 public:
  KeyIndex(Store& store, const Tuning& tuning);

  void Prefetch(KeyHash hash) const {
    active_->Prefetch(hash);
    for (const Frozen& frozen : frozen_) frozen.table->Prefetch(hash);
    filter_->Prefetch(hash);
  }

  // False for nearly every new key, and never for a known one. Reads no disk.
  bool MayContain(KeyHash hash) {
    FindInTables(hash);
    return !seqs_.empty() || filter_->MayContain(hash);
  }

  // Offers the seqs that have `hash` to `confirm`, which returns absl::StatusOr<bool>, until it
  // accepts one. Returns whether it did.
  template <class Confirm>
  absl::StatusOr<bool> Find(KeyHash hash, Confirm confirm) {
    FindInTables(hash);
    for (size_t run = 0;; ++run) {
      for (const Seq seq : seqs_) {
        ASSIGN_OR_RETURN(const bool accepted, confirm(seq));
        if (accepted) return true;
      }
      if (run == runs_.size() || (run == 0 && !filter_->MayContain(hash))) return false;
      seqs_.clear();
      RETURN_IF_ERROR(runs_[run].Find(store_, hash, page_, seqs_));
    }
  }

  // Seqs must not fall. An entry may add two hashes.
  void Add(KeyHash hash, Seq seq) { active_->Add(hash, seq); }

  // Freezes the table if it is full, given that it has all keys up to `last_seq`. Call this at
  // least once for each group.
  void FreezeIfFull(Seq last_seq) {
    if (std::max(static_cast<Seq>(active_->size()), last_seq - active_after_seq_) >= table_size_) {
      Freeze(last_seq);
    }
  }

  // How many tables wait to be sealed. For any thread.
  size_t backlog() const { return backlog_.load(std::memory_order_relaxed); }

 private:
  friend class KeyUpkeep;

  struct Frozen {
    std::unique_ptr<KeyTable> table;
    Seq last_seq;
  };

  void FindInTables(KeyHash hash) {
    seqs_.clear();
    active_->Find(hash, seqs_);
    for (const Frozen& frozen : frozen_) frozen.table->Find(hash, seqs_);
  }

  void Freeze(Seq last_seq);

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

  std::vector<Seq> seqs_;
  std::string page_;
};

}  // namespace hotledger

#endif  // ENGINE_KEYS_KEY_INDEX_H_
