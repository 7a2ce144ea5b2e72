// The key index remembers every idempotency key for good, at two to three bytes of memory each.
//
// Recent keys sit in a table. A full table is frozen (it takes no more keys) and then sealed
// (written to disk as an immutable run). A Bloom filter over all runs spares most new keys a read
// of the disk. The index only suggests seqs: its user compares the whole key in the journal, so a
// collision costs a read and never a wrong answer.

#ifndef ENGINE_KEYS_KEY_INDEX_H_
#define ENGINE_KEYS_KEY_INDEX_H_

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/fair_mutex.h"
#include "engine/format/codec.h"
#include "engine/format/hash.h"
#include "engine/journal/entry.h"
#include "engine/keys/key_filter.h"
#include "engine/keys/key_run.h"
#include "engine/keys/key_table.h"
#include "engine/store.h"
#include "engine/tuning.h"

namespace hotledger {

// Hashes names and keys with the ledger's own seed. Thread-safe.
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

template <class Keys>
void IndexSequel(const Entry& entry, const Hasher& hasher, Keys& keys) {
  if (entry.sequel != 0) keys.Add(hasher.OfSequel(entry.original, entry.sequel), entry.seq);
}

// Adds to `keys` the ways in which `entry` can be found again. `key_hash` is that of its key, if it
// has one.
template <class Keys>
void IndexEntry(const Entry& entry, KeyHash key_hash, const Hasher& hasher, Keys& keys) {
  if (IsKeyedWrite(entry.op())) keys.Add(key_hash, entry.seq);
  IndexSequel(entry, hasher, keys);
}

// How many commands ahead a key's cache misses are started.
inline constexpr size_t kKeyPrefetchDistance = 12;

// One thread's scratch space.
struct KeySearch {
  std::vector<Seq> seqs;
  std::string page;
  KeyTable::Vacancy vacancy = 0;  // Where the last search of the active table ended.
};

// Only the thread that applies commands may call this class, except where a method says otherwise.
// KeyMaintenance does the slow work on another thread.
class KeyIndex {
  struct Frozen {
    std::unique_ptr<KeyTable> table;
    Seq last_seq;
  };

 public:
  // A read-only view of the whole index. It holds the index's lock, so KeyMaintenance changes
  // nothing while the view lives. The applying thread may share the view with other threads, and
  // must add no key meanwhile.
  class View {
   public:
    explicit View(KeyIndex& index) ABSL_NO_THREAD_SAFETY_ANALYSIS : lock_(index.mutex_),
                                                                    store_(index.store_),
                                                                    active_(*index.active_),
                                                                    frozen_(index.frozen_),
                                                                    runs_(index.runs_),
                                                                    filter_(*index.filter_) {}

    void Prefetch(KeyHash hash) const {
      active_.Prefetch(hash);
      for (const Frozen& frozen : frozen_) frozen.table->Prefetch(hash);
      filter_.Prefetch(hash);
    }

    // These two read no disk. They are false for nearly every new key, and never for a known one.
    bool MayBeRecent(KeyHash hash, KeySearch& search) const {
      FindInTables(hash, search);
      return !search.seqs.empty();
    }
    bool MayBeSealed(KeyHash hash) const { return filter_.MayContain(hash); }

    // Offers the seqs that have `hash` to `confirm`, which returns absl::StatusOr<bool>, until it
    // accepts one. Returns whether it did.
    template <class Confirm>
    absl::StatusOr<bool> Find(KeyHash hash, KeySearch& search, Confirm confirm) const {
      FindInTables(hash, search);
      ASSIGN_OR_RETURN(bool accepted, Offer(search.seqs, confirm));
      if (accepted || !MayBeSealed(hash)) return accepted;
      for (auto run = runs_.begin(); run != runs_.end() && !accepted; ++run) {
        search.seqs.clear();
        RETURN_IF_ERROR(run->Find(store_, hash, search.page, search.seqs));
        ASSIGN_OR_RETURN(accepted, Offer(search.seqs, confirm));
      }
      return accepted;
    }

    // For an audit: the keys that are still in memory, and the runs that hold the others.
    std::vector<KeyRecord> RecentKeys() const;
    const std::vector<KeyRun>& runs() const { return runs_; }

   private:
    void FindInTables(KeyHash hash, KeySearch& search) const {
      search.seqs.clear();
      search.vacancy = active_.Find(hash, search.seqs);
      for (const Frozen& frozen : frozen_) frozen.table->Find(hash, search.seqs);
    }

    const FairLock lock_;
    PageStore& store_;
    const KeyTable& active_;
    const std::vector<Frozen>& frozen_;
    const std::vector<KeyRun>& runs_;
    const KeyFilter& filter_;
  };

  KeyIndex(PageStore& store, const Tuning& tuning);

  // Seqs must not fall. An entry may add two hashes.
  void Add(KeyHash hash, Seq seq) { active_->Add(hash, seq); }

  // These two spare a new key a second search. `vacancy` comes from a search of a View, since which
  // the table has not been frozen.
  void Add(KeyHash hash, Seq seq, KeyTable::Vacancy vacancy) { active_->Add(hash, seq, vacancy); }
  bool MayHaveGained(KeyTable::Vacancy vacancy) const { return !active_->IsFree(vacancy); }

  // The seqs after `seq` that have `hash`. The table must not have been frozen since `seq`, which
  // holds for the entries of the group being applied. The result is valid until the next call.
  const std::vector<Seq>& SeqsAfter(Seq seq, KeyHash hash) {
    latest_.clear();
    active_->Find(hash, latest_);
    if (!latest_.empty()) std::erase_if(latest_, [&](Seq found) { return found <= seq; });
    return latest_;
  }

  // Freezes the table if it is full, or if a restart would take long to fill it again, given that
  // it has all keys up to `last_seq`. Call this at least once for each group, with the size of the
  // entries since the last call.
  void FreezeIfFull(Seq last_seq, size_t entry_bytes) {
    active_entry_bytes_ += entry_bytes;
    if (std::max(static_cast<Seq>(active_->size()), last_seq - active_after_seq_) >= table_size_ ||
        active_entry_bytes_ >= replay_bytes_) {
      FreezeIfBehind(last_seq, 0);
    }
  }

  // Freezes the table if it spans more than `entries`.
  void FreezeIfBehind(Seq last_seq, Seq entries);

  // How many tables wait to be written to disk. Any thread may call it.
  size_t backlog() const { return backlog_.load(std::memory_order_relaxed); }

 private:
  friend class KeyMaintenance;

  template <class Confirm>
  static absl::StatusOr<bool> Offer(const std::vector<Seq>& seqs, Confirm& confirm) {
    for (const Seq seq : seqs) {
      ASSIGN_OR_RETURN(const bool accepted, confirm(seq));
      if (accepted) return true;
    }
    return false;
  }

  PageStore& store_;
  const Seq table_size_;
  const size_t table_capacity_;
  const size_t replay_bytes_;

  std::unique_ptr<KeyTable> active_;
  Seq active_after_seq_ = 0;
  size_t active_entry_bytes_ = 0;
  std::vector<Seq> latest_;

  FairMutex mutex_;
  std::vector<Frozen> frozen_ ABSL_GUARDED_BY(mutex_);  // Oldest first.
  // Cleared off the hot path, to be the next active table.
  std::unique_ptr<KeyTable> spare_ ABSL_GUARDED_BY(mutex_);
  std::vector<KeyRun> runs_ ABSL_GUARDED_BY(mutex_);  // Oldest, and so largest, first.
  std::shared_ptr<const KeyFilter> filter_ ABSL_GUARDED_BY(mutex_);
  std::atomic<size_t> backlog_ = 0;
};

}  // namespace hotledger

#endif  // ENGINE_KEYS_KEY_INDEX_H_
