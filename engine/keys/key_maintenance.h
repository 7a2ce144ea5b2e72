// The key index's background work, done in short steps on one thread: seal frozen tables (write
// them to disk as runs), rebuild the filter at a larger size, merge runs, and save the filter so
// that a restart need not read the runs.

#ifndef ENGINE_KEYS_KEY_MAINTENANCE_H_
#define ENGINE_KEYS_KEY_MAINTENANCE_H_

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "engine/journal/journal.h"
#include "engine/keys/key_index.h"

namespace hotledger {

// All of the key index that is on disk. Page sets that it doesn't name are leftovers.
struct KeyManifest {
  std::vector<KeyRun> runs;
  int64_t next_set = 0;
  // The checksum of the block that ends the last run, which ties the index to one history.
  int64_t sealed_checksum = 0;
  Store::PageSet filter_set = 0;
  int64_t filter_lines = 0;  // 0 if no filter is saved.
  Seq filter_seq = 0;        // The saved filter has the keys up to here.
  int64_t filter_keys = 0;   // How many keys the saved filter has had.
  Seq cold_seq = 0;          // See SealedKeys.
  Seq kept_seq = 0;          // The kept entries up to here are among the records,
  int64_t kept_keys = 0;     // and this many of them have keys.
};
BOOST_DESCRIBE_STRUCT(KeyManifest, (),
                      (runs, next_set, sealed_checksum, filter_set, filter_lines, filter_seq,
                       filter_keys, cold_seq, kept_seq, kept_keys))

class KeyMaintenance {
 public:
  KeyMaintenance(KeyIndex& index, Store& store, const Journal& journal, const Hasher& hasher,
                 const Tuning& tuning);

  // Fills the new index from the store. The keys after the returned seq must be added again.
  // `base` is null unless entries have left the node.
  absl::StatusOr<Seq> Load(std::shared_ptr<const Snapshot> base);

  // Each does one step, if it has any to do, and returns whether it did. Seal writes the oldest
  // frozen table to disk as a run. Tidy grows the filter, merges runs or saves the filter.
  absl::StatusOr<bool> Seal();
  absl::StatusOr<bool> Tidy();
  // Whether Tidy is in the middle of a job, or searches would suffer if it waited.
  bool must_tidy() const;

  // The memory that rebuilding the filter would take now. Any thread may call it.
  int64_t next_filter_bytes() const;

  // The rest is for the Pruner, which may call it only between two jobs of Tidy. It is in
  // key_ageing.cc.

  // Under a retention, runs are kept small enough to age one by one.
  void SetAgeing(bool ageing) { ageing_ = ageing; }

  Seq kept_seq() const { return manifest_.kept_seq; }
  Seq cold_seq() const { return manifest_.cold_seq; }

  // Where the oldest run that is not cold ends, if there is one.
  std::optional<Seq> NextColdSeq() const;

  // Copies the next of the snapshot's kept tables to the records, or notes that none is left.
  absl::Status ImportKeptOf(const Snapshot& snapshot);

  // Turns the runs up to `seq`, which is at most kept_seq(), cold. `held` are the keys of the open
  // holds up to there. With a `base`, which is at `seq` or before, no command sees an older entry.
  void Cool(Seq seq, std::vector<KeyRecord> held, std::shared_ptr<const Snapshot> base = nullptr);

  // Stores what Cool did, and deletes the runs that the base has passed. The base must be durable.
  absl::Status SaveCooling();

 private:
  // Builds a larger filter from the runs there were when it began; Seal adds the later ones.
  struct Regrowth {
    std::unique_ptr<KeyFilter> filter;
    std::vector<KeyRun> runs;
    int64_t keys;
    HashSlice slice;
  };
  struct Merge {
    size_t first_run;
    KeyRun output;
    HashSlice slice;
    int64_t keys_written = 0;
  };
  struct FilterSave {
    Store::PageSet set;
    Seq seq;
    int64_t keys;
    int64_t next_page = 0;
  };

  Seq base_seq() const { return base_ != nullptr ? base_->seq() : 0; }
  Seq sealed_seq() const {
    return manifest_.runs.empty() ? base_seq() : manifest_.runs.back().last_seq;
  }
  std::vector<KeyRun> RunsAfter(Seq seq) const;
  int64_t RememberedKeys() const {
    return KeysAfter(manifest_.cold_seq) + manifest_.kept_keys + std::ssize(*held_);
  }
  bool MayMerge(const KeyRun& output) const;
  void ForgetPassedRuns();

  absl::Status AddKeptToFilter(HashSlice slice, KeyFilter& filter);
  bool HasDiskSpaceFor(int64_t keys) const;
  int64_t KeysAfter(Seq seq) const;
  int64_t LinesFor(int64_t keys) const;
  absl::Status ReadSlice(std::span<const KeyRun> runs, HashSlice slice);
  absl::Status AddToFilter(std::span<const KeyRun> runs, HashSlice slice, KeyFilter& filter);
  absl::Status LoadFilter();

  void Publish();
  bool busy() const { return regrowth_ || merge_ || filter_save_; }
  bool FilterIsFull() const;
  void PlanNext();
  absl::Status StepRegrowth();
  absl::Status StepMerge();
  absl::Status StepFilterSave();
  absl::Status SaveManifest();
  absl::Status DropUnusedPages();

  KeyIndex& index_;

  Store& store_;
  const Journal& journal_;
  const Hasher& hasher_;
  const Tuning tuning_;
  std::atomic<int64_t> entries_without_key_ = 0;  // Sealed entries, less the remembered keys.

  KeyManifest manifest_;
  // Shared with the index, which reads it while keys are added.
  std::shared_ptr<KeyFilter> filter_;
  int64_t filter_keys_ = 0;  // How many keys it has had, including those that have turned cold.
  std::shared_ptr<const Snapshot> base_;
  std::shared_ptr<const std::vector<KeyRecord>> held_ = SealedKeys().held;
  bool ageing_ = false;
  std::vector<KeyRecord> records_;
  // At most one of these is under way.
  std::optional<Regrowth> regrowth_;
  std::optional<Merge> merge_;
  std::optional<FilterSave> filter_save_;
};

}  // namespace hotledger

#endif  // ENGINE_KEYS_KEY_MAINTENANCE_H_
