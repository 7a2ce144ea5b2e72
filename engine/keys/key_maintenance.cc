#include "engine/keys/key_maintenance.h"

#include <algorithm>
#include <mutex>

#include "engine/records.h"

namespace hotledger {
namespace {

// This many runs of one level become one of the next, so n tables make O(log n) runs.
constexpr size_t kMergeWidth = 4;

constexpr int64_t kFilterPageBytes = int64_t{64} << 10;

int64_t FilterPages(KeyFilter& filter) {
  return (std::ssize(filter.bytes()) + kFilterPageBytes - 1) / kFilterPageBytes;
}

std::span<char> FilterPage(KeyFilter& filter, int64_t page) {
  const std::span<char> rest = filter.bytes().subspan(static_cast<size_t>(page * kFilterPageBytes));
  return rest.first(std::min<size_t>(rest.size(), kFilterPageBytes));
}

void AddAll(std::span<const KeyRecord> records, KeyFilter& filter) {
  constexpr size_t kAhead = 16;
  for (size_t i = 0; i < records.size(); ++i) {
    if (i + kAhead < records.size()) filter.Prefetch(records[i + kAhead].hash);
    filter.Add(records[i].hash);
  }
}

}  // namespace

KeyMaintenance::KeyMaintenance(KeyIndex& index, Store& store, const Journal& journal,
                               const Tuning& tuning)
    : index_(index), store_(store), journal_(journal), tuning_(tuning) {}

absl::StatusOr<Seq> KeyMaintenance::Load() {
  RETURN_IF_ERROR(LoadRecord(store_, RecordKind::kKeyManifest, manifest_));
  const Seq sealed_seq = manifest_.sealed_seq();
  RETURN_IF_ERROR(CheckBelongs(journal_, "key index", sealed_seq, manifest_.sealed_checksum));
  for (const KeyRun& run : manifest_.runs) RETURN_IF_ERROR(run.CheckPresent(store_));
  RETURN_IF_ERROR(LoadFilter());
  Publish();
  index_.active_after_seq_ = sealed_seq;
  RETURN_IF_ERROR(DropUnusedPages());
  return sealed_seq;
}

absl::Status KeyMaintenance::LoadFilter() {
  const bool saved = manifest_.filter_lines > 0;
  filter_ = std::make_unique<KeyFilter>(saved ? manifest_.filter_lines : LinesFor(KeysAfter(0)));
  KeyFilter& filter = *filter_;
  if (saved) {
    int64_t page = 0;
    RETURN_IF_ERROR(
        store_.ScanPages(manifest_.filter_set, 0, FilterPages(filter), [&](std::string_view bytes) {
          const std::span<char> place = FilterPage(filter, page++);
          if (bytes.size() != place.size()) return DerivedDamage("the key filter is malformed");
          bytes.copy(place.data(), place.size());
          return absl::OkStatus();
        }));
  }
  const auto unsaved =
      std::partition_point(manifest_.runs.begin(), manifest_.runs.end(),
                           [&](const KeyRun& run) { return run.last_seq <= manifest_.filter_seq; });
  HashSlice slice{.bits = BitsToSplit(KeysAfter(manifest_.filter_seq), tuning_.key_step_size)};
  for (; slice.index < slice.count(); ++slice.index) {
    RETURN_IF_ERROR(AddToFilter({unsaved, manifest_.runs.end()}, slice, filter));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> KeyMaintenance::Seal() {
  if (index_.backlog() == 0) return false;
  KeyTable* table = nullptr;
  KeyRun run{.after_seq = manifest_.sealed_seq()};
  {
    const FairLock lock(index_.mutex_);
    table = index_.frozen_.front().table.get();
    run.last_seq = index_.frozen_.front().last_seq;
  }
  if (run.last_seq > journal_.durable_seq()) return false;

  run.set = manifest_.next_set++;
  run.keys = static_cast<int64_t>(table->size());
  run.page_bits = BitsToSplit(run.keys, tuning_.key_page_size);
  RETURN_IF_ERROR(run.Write(store_, {}, table->records()));
  AddAll(table->records(), *filter_);
  if (regrowth_) AddAll(table->records(), *regrowth_->filter);
  manifest_.runs.push_back(run);
  ASSIGN_OR_RETURN(manifest_.sealed_checksum, journal_.ChecksumAt(run.last_seq));
  RETURN_IF_ERROR(SaveManifest());

  std::unique_ptr<KeyTable> sealed;
  {
    const FairLock lock(index_.mutex_);
    sealed = std::move(index_.frozen_.front().table);
    index_.frozen_.erase(index_.frozen_.begin());
    index_.backlog_ = index_.frozen_.size();
  }
  sealed->Clear();
  const FairLock lock(index_.mutex_);
  index_.spare_.swap(sealed);
  return true;
}

absl::StatusOr<bool> KeyMaintenance::Tidy() {
  if (!regrowth_ && !merge_ && !filter_save_) PlanNext();
  if (!regrowth_ && !merge_ && !filter_save_) return false;
  RETURN_IF_ERROR(regrowth_ ? StepRegrowth() : merge_ ? StepMerge() : StepFilterSave());
  return true;
}

int64_t KeyMaintenance::next_filter_bytes() const {
  const int64_t keys = std::max<int64_t>(journal_.durable_seq() - entries_without_key_, 0);
  return LinesFor(keys) * int64_t{KeyFilter::kLineWords * sizeof(uint64_t)};
}

void KeyMaintenance::Publish() {
  entries_without_key_ = manifest_.sealed_seq() - KeysAfter(0);
  const FairLock lock(index_.mutex_);
  index_.runs_ = manifest_.runs;
  index_.filter_ = filter_;
}

void KeyMaintenance::PlanNext() {
  const std::vector<KeyRun>& runs = manifest_.runs;
  const int64_t keys = KeysAfter(0);
  if (keys + tuning_.key_table_size > filter_->capacity()) {
    regrowth_ = {.filter = std::make_unique<KeyFilter>(LinesFor(keys)),
                 .runs = runs.size(),
                 .slice = {.bits = BitsToSplit(keys, tuning_.key_step_size)}};
    return;
  }
  for (size_t first = 0; first + kMergeWidth <= runs.size(); ++first) {
    const auto inputs = std::span(runs).subspan(first, kMergeWidth);
    KeyRun output{.after_seq = inputs.front().after_seq,
                  .last_seq = inputs.back().last_seq,
                  .level = inputs.front().level + 1};
    if (inputs.front().level != inputs.back().level ||
        output.last_seq - output.after_seq > KeyRun::kMaxSpan) {
      continue;
    }
    for (const KeyRun& input : inputs) output.keys += input.keys;
    if (!HasDiskSpaceFor(output.keys)) continue;
    output.set = manifest_.next_set++;
    output.page_bits = BitsToSplit(output.keys, tuning_.key_page_size);
    const int64_t bits =
        std::min(BitsToSplit(output.keys, tuning_.key_step_size), output.page_bits);
    merge_ = {.first_run = first, .output = output, .slice = {.bits = bits}};
    return;
  }
  // A restart reads the runs that the saved filter lacks, so save the filter again once those runs
  // hold over a quarter of all keys.
  const int64_t unsaved = KeysAfter(manifest_.filter_seq);
  if (unsaved > std::max(keys / 4, tuning_.key_table_size * 4) && HasDiskSpaceFor(keys / 2)) {
    filter_save_ = {.set = manifest_.next_set++, .seq = manifest_.sealed_seq()};
  }
}

absl::Status KeyMaintenance::StepRegrowth() {
  HashSlice& slice = regrowth_->slice;
  RETURN_IF_ERROR(
      AddToFilter(std::span(manifest_.runs).first(regrowth_->runs), slice, *regrowth_->filter));
  if (++slice.index < slice.count()) return absl::OkStatus();
  // The old filter is freed here, rather than under the index's lock.
  const std::shared_ptr<KeyFilter> old = std::exchange(filter_, std::move(regrowth_->filter));
  Publish();
  regrowth_.reset();
  return absl::OkStatus();
}

absl::Status KeyMaintenance::StepMerge() {
  HashSlice& slice = merge_->slice;
  const auto first = manifest_.runs.begin() + static_cast<ptrdiff_t>(merge_->first_run);
  RETURN_IF_ERROR(ReadSlice({first, kMergeWidth}, slice));
  RETURN_IF_ERROR(merge_->output.Write(store_, slice, records_));
  merge_->keys_written += std::ssize(records_);
  if (++slice.index < slice.count()) return absl::OkStatus();

  if (merge_->keys_written != merge_->output.keys) return DerivedDamage("a run lacks some keys");
  *first = merge_->output;
  manifest_.runs.erase(first + 1, first + kMergeWidth);
  merge_.reset();
  RETURN_IF_ERROR(SaveManifest());
  return DropUnusedPages();
}

absl::Status KeyMaintenance::StepFilterSave() {
  KeyFilter& filter = *filter_;
  const int64_t first_page = filter_save_->next_page;
  const int64_t step_pages = tuning_.key_step_size * 16 / kFilterPageBytes + 1;
  filter_save_->next_page = std::min(first_page + step_pages, FilterPages(filter));
  std::vector<std::string_view> pages;
  for (int64_t page = first_page; page < filter_save_->next_page; ++page) {
    pages.emplace_back(FilterPage(filter, page).data(), FilterPage(filter, page).size());
  }
  RETURN_IF_ERROR(store_.AddPages(filter_save_->set, first_page, pages));
  if (filter_save_->next_page < FilterPages(filter)) return absl::OkStatus();

  manifest_.filter_set = filter_save_->set;
  manifest_.filter_lines = filter.lines();
  manifest_.filter_seq = filter_save_->seq;
  filter_save_.reset();
  RETURN_IF_ERROR(SaveManifest());
  return DropUnusedPages();
}

// Once this returns, neither the index nor a restart uses a run that the manifest lacks.
absl::Status KeyMaintenance::SaveManifest() {
  RETURN_IF_ERROR(store_.PutRecords({{RecordKey(RecordKind::kKeyManifest), Encode(manifest_)}}));
  RETURN_IF_ERROR(store_.SyncRecords());
  Publish();
  return absl::OkStatus();
}

absl::Status KeyMaintenance::DropUnusedPages() {
  std::vector<Store::PageSet> sets;
  for (const KeyRun& run : manifest_.runs) sets.push_back(run.set);
  if (manifest_.filter_lines > 0) sets.push_back(manifest_.filter_set);
  std::sort(sets.begin(), sets.end());
  return store_.KeepOnlyPageSets(sets);
}

// Merging runs and saving the filter can wait, so they must not be what fills the disk.
bool KeyMaintenance::HasDiskSpaceFor(int64_t keys) const { return store_.SpareBytes() > 16 * keys; }

// The keys in the runs that reach past `seq`.
int64_t KeyMaintenance::KeysAfter(Seq seq) const {
  int64_t keys = 0;
  for (const KeyRun& run : manifest_.runs) keys += run.last_seq > seq ? run.keys : 0;
  return keys;
}

// Sizes a filter for `keys`, with spare capacity for half as many again and for a few tables.
int64_t KeyMaintenance::LinesFor(int64_t keys) const {
  return (keys + keys / 2 + 8 * tuning_.key_table_size) / KeyFilter::kLineKeys + 1;
}

absl::Status KeyMaintenance::ReadSlice(std::span<const KeyRun> runs, HashSlice slice) {
  records_.clear();
  for (const KeyRun& run : runs) RETURN_IF_ERROR(run.Read(store_, slice, records_));
  return absl::OkStatus();
}

absl::Status KeyMaintenance::AddToFilter(std::span<const KeyRun> runs, HashSlice slice,
                                         KeyFilter& filter) {
  RETURN_IF_ERROR(ReadSlice(runs, slice));
  AddAll(records_, filter);
  return absl::OkStatus();
}

}  // namespace hotledger
