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
  Seq sealed_seq() const { return runs.empty() ? 0 : runs.back().last_seq; }

  std::vector<KeyRun> runs;
  int64_t next_set = 0;
  // The checksum of the block that holds `sealed_seq`, which ties the index to one history.
  int64_t sealed_checksum = 0;
  Store::PageSet filter_set = 0;
  int64_t filter_lines = 0;  // 0 if no filter is saved.
  Seq filter_seq = 0;        // The saved filter has the keys up to here.
};
BOOST_DESCRIBE_STRUCT(KeyManifest, (),
                      (runs, next_set, sealed_checksum, filter_set, filter_lines, filter_seq))

class KeyMaintenance {
 public:
  KeyMaintenance(KeyIndex& index, Store& store, const Journal& journal, const Tuning& tuning);

  // Fills the new index from the store. The keys after the returned seq must be added again.
  absl::StatusOr<Seq> Load();

  // Each does one step, if it has any to do, and returns whether it did. Seal writes the oldest
  // frozen table to disk as a run. Tidy grows the filter, merges runs or saves the filter.
  absl::StatusOr<bool> Seal();
  absl::StatusOr<bool> Tidy();

  // The memory that rebuilding the filter would take now. Any thread may call it.
  int64_t next_filter_bytes() const;

 private:
  // Builds a larger filter from the runs there were when it began; Seal adds the later ones.
  struct Regrowth {
    std::unique_ptr<KeyFilter> filter;
    size_t runs;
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
    int64_t next_page = 0;
  };

  bool HasDiskSpaceFor(int64_t keys) const;
  int64_t KeysAfter(Seq seq) const;
  int64_t LinesFor(int64_t keys) const;
  absl::Status ReadSlice(std::span<const KeyRun> runs, HashSlice slice);
  absl::Status AddToFilter(std::span<const KeyRun> runs, HashSlice slice, KeyFilter& filter);
  absl::Status LoadFilter();

  void Publish();
  void PlanNext();
  absl::Status StepRegrowth();
  absl::Status StepMerge();
  absl::Status StepFilterSave();
  absl::Status SaveManifest();
  absl::Status DropUnusedPages();

  KeyIndex& index_;

  Store& store_;
  const Journal& journal_;
  const Tuning tuning_;
  std::atomic<int64_t> entries_without_key_ = 0;  // Sealed entries, less the keys in all runs.

  KeyManifest manifest_;
  // Shared with the index, which reads it while keys are added.
  std::shared_ptr<KeyFilter> filter_;
  std::vector<KeyRecord> records_;
  // At most one of these is under way.
  std::optional<Regrowth> regrowth_;
  std::optional<Merge> merge_;
  std::optional<FilterSave> filter_save_;
};

}  // namespace hotledger

#endif  // ENGINE_KEYS_KEY_MAINTENANCE_H_
