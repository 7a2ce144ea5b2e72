// The key index remembers idempotency keys, at two to three bytes of memory each.
//
// Recent keys sit in a table. A full table is frozen (it takes no more keys) and then sealed
// (written to disk as an immutable run). A Bloom filter over all runs spares most new keys a read
// of the disk. The index only suggests seqs: its user compares the whole key in the journal, so a
// collision costs a read and never a wrong answer.
//
// Under a retention, a run turns cold once its keys no longer stop a repeat. It then leaves the
// filter, and only lookups and refunds read it. It is deleted when its entries leave the node. The
// keys of kept entries and open holds stay in the filter throughout.

#ifndef ENGINE_KEYS_KEY_INDEX_H_
#define ENGINE_KEYS_KEY_INDEX_H_

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/fair_mutex.h"
#include "engine/format/codec.h"
#include "engine/format/hash.h"
#include "engine/history/snapshot.h"
#include "engine/journal/entry.h"
#include "engine/keys/kept_keys.h"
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

// Empty if no key finds the entry.
inline std::string_view KeyOf(const Entry& entry) {
  if (!IsKeyedWrite(entry.op())) return {};
  Reader fields(entry.command.substr(1));  // The key is the first of them.
  return (fields.Length() & 1) != 0 ? fields.Record() : std::string_view();
}

// Adds to `keys` the ways in which `entry` can be found again.
template <class Keys>
void IndexEntry(const Entry& entry, const Hasher& hasher, Keys& keys) {
  if (const std::string_view key = KeyOf(entry); !key.empty())
    keys.Add(hasher.OfKey(key), entry.seq);
  IndexSequel(entry, hasher, keys);
}

// How many commands ahead a key's cache misses are started.
inline constexpr size_t kKeyPrefetchDistance = 12;

// One thread's scratch space.
struct KeySearch {
  std::vector<Seq> seqs;
  std::string page;
  KeyTable::Vacancy vacancy = 0;  // Where the last search of the active table ended.
  // Set this if no key can have been used twice. Runs may then be read in any order, and old keys
  // that are wanted together are often of one age, so the run of the last match goes first.
  bool keys_are_unique = false;
  size_t last_match = 0;  // That run's place, counted from the oldest.
};

// The part of the index that is not in the tables. KeyMaintenance replaces it as a whole.
struct SealedKeys {
  Seq base_seq() const { return base != nullptr ? base->seq() : 0; }

  std::vector<KeyRun> runs{};  // Oldest first.
  std::shared_ptr<const KeyFilter> filter{};
  Seq cold_seq = 0;  // The runs that end by here are cold.
  bool has_kept_keys = false;
  // The keys of the open holds up to `cold_seq`, in the order of their hashes.
  std::shared_ptr<const std::vector<KeyRecord>> held = std::make_shared<std::vector<KeyRecord>>();
  std::shared_ptr<const Snapshot> base{};  // Null until entries have left the node.
};

// Whether a search also reads the cold runs.
enum class KeyDepth : uint8_t { kRemembered, kAllOnNode };

// Only the thread that applies commands may call this class, except where a method says otherwise.
// KeyMaintenance does the slow work on another thread.
class KeyIndex {
  struct Frozen {
    std::unique_ptr<KeyTable> table;
    Seq after_seq;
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
                                                                    sealed_(index.sealed_),
                                                                    filter_(*sealed_.filter) {}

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
    // accepts one. Returns whether it did. Of two entries with one key, the later comes first.
    template <class Confirm>
    absl::StatusOr<bool> Find(KeyHash hash, KeyDepth depth, KeySearch& search,
                              Confirm confirm) const {
      FindInTables(hash, search);
      ASSIGN_OR_RETURN(bool accepted, Offer(search.seqs, confirm));
      if (accepted) return true;
      const bool in_filter = MayBeSealed(hash);
      const size_t count = sealed_.runs.size();
      const size_t first =
          search.keys_are_unique && search.last_match < count ? search.last_match : count - 1;
      for (size_t turn = 0; turn < count; ++turn) {
        // After the first, the others go from the newest to the oldest.
        const size_t place = turn == 0 ? first : count - turn - (count - turn <= first ? 1 : 0);
        const KeyRun& run = sealed_.runs[place];
        if (run.last_seq > sealed_.cold_seq ? !in_filter : depth == KeyDepth::kRemembered) continue;
        search.seqs.clear();
        RETURN_IF_ERROR(run.Find(store_, hash, search.page, search.seqs));
        ASSIGN_OR_RETURN(accepted, Offer(search.seqs, confirm));
        if (!accepted) continue;
        search.last_match = place;
        return true;
      }
      if (!in_filter) return false;
      RETURN_IF_ERROR(FindLasting(hash, search.seqs));
      return Offer(search.seqs, confirm);
    }

    // Reads the entry at a seq that Find has offered. It stays empty if it has left the node.
    absl::Status Read(JournalCursor& cursor, Seq seq, OwnedEntry& entry) const;

    const SealedKeys& sealed() const { return sealed_; }

    // For an audit: the keys that are still in memory.
    std::vector<KeyRecord> RecentKeys() const;

   private:
    // Gives the seqs of the kept entries and old open holds that have `hash`.
    absl::Status FindLasting(KeyHash hash, std::vector<Seq>& seqs) const;

    void FindInTables(KeyHash hash, KeySearch& search) const {
      search.seqs.clear();
      search.vacancy = active_.Find(hash, search.seqs);
      for (const Frozen& frozen : frozen_) frozen.table->Find(hash, search.seqs);
    }

    const FairLock lock_;
    Store& store_;
    const KeyTable& active_;
    const std::vector<Frozen>& frozen_;
    const SealedKeys& sealed_;
    const KeyFilter& filter_;
  };

  KeyIndex(Store& store, const Tuning& tuning);

  // Seqs must not fall. An entry may add two hashes.
  void Add(KeyHash hash, Seq seq) { active_->Add(hash, seq); }

  // These two spare a new key a second search. `vacancy` comes from a search of a View, since which
  // the table has not been frozen.
  void Add(KeyHash hash, Seq seq, KeyTable::Vacancy vacancy) { active_->Add(hash, seq, vacancy); }
  void Prefetch(KeyHash hash) const { active_->Prefetch(hash); }
  void PrefetchVacancy(KeyTable::Vacancy vacancy) const { active_->PrefetchVacancy(vacancy); }
  bool MayHaveGained(KeyTable::Vacancy vacancy) const { return !active_->IsFree(vacancy); }

  // The seqs after `seq` that have `hash`, latest first. The table must not have been frozen since
  // `seq`, which holds for the entries of the group being applied. The result is valid until the
  // next call.
  const std::vector<Seq>& SeqsAfter(Seq seq, KeyHash hash) {
    latest_.clear();
    active_->Find(hash, latest_);
    if (latest_.empty()) return latest_;
    std::erase_if(latest_, [&](Seq found) { return found <= seq; });
    std::sort(latest_.begin(), latest_.end(), std::greater());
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
  static absl::StatusOr<bool> Offer(std::vector<Seq>& seqs, Confirm& confirm) {
    std::sort(seqs.begin(), seqs.end(), std::greater());
    for (const Seq seq : seqs) {
      ASSIGN_OR_RETURN(const bool accepted, confirm(seq));
      if (accepted) return true;
    }
    return false;
  }

  Store& store_;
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
  SealedKeys sealed_ ABSL_GUARDED_BY(mutex_);
  std::atomic<size_t> backlog_ = 0;
};

}  // namespace hotledger

#endif  // ENGINE_KEYS_KEY_INDEX_H_
