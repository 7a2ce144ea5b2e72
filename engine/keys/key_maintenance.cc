#include "engine/keys/key_maintenance.h"

#include <algorithm>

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

}  // namespace

KeyMaintenance::KeyMaintenance(KeyIndex& index, Store& store, const Journal& journal,
                               const Hasher& hasher, const Tuning& tuning)
    : index_(index), store_(store), journal_(journal), hasher_(hasher), tuning_(tuning) {}

absl::StatusOr<Seq> KeyMaintenance::Load(std::shared_ptr<const Snapshot> base) {
  RETURN_IF_ERROR(LoadRecord(store_, RecordKey(RecordKind::kKeyManifest), manifest_));
  base_ = std::move(base);
  manifest_.cold_seq = std::max(manifest_.cold_seq, base_seq());
  ForgetPassedRuns();
  if (!manifest_.runs.empty()) {
    RETURN_IF_ERROR(CheckBelongs(journal_, "key index", sealed_seq(), manifest_.sealed_checksum));
  }
  for (const KeyRun& run : manifest_.runs) RETURN_IF_ERROR(run.CheckPresent(store_));
  RETURN_IF_ERROR(LoadFilter());
  while (manifest_.kept_seq < base_seq()) RETURN_IF_ERROR(MissingAsDamage(ImportKeptOf(*base_)));
  Publish();
  index_.active_after_seq_ = sealed_seq();
  RETURN_IF_ERROR(DropUnusedPages());
  return sealed_seq();
}

absl::Status KeyMaintenance::LoadFilter() {
  const bool saved = manifest_.filter_lines > 0;
  filter_ =
      std::make_unique<KeyFilter>(saved ? manifest_.filter_lines : LinesFor(RememberedKeys()));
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
  const Seq unsaved_seq = saved ? manifest_.filter_seq : manifest_.cold_seq;
  const int64_t unsaved = KeysAfter(unsaved_seq) + (saved ? 0 : manifest_.kept_keys);
  // Format 1 didn't count the keys in its filter, which were all of them.
  filter_keys_ = std::max(manifest_.filter_keys + unsaved, RememberedKeys());
  HashSlice slice{.bits = BitsToSplit(unsaved, tuning_.key_step_size)};
  for (; slice.index < slice.count(); ++slice.index) {
    RETURN_IF_ERROR(AddToFilter(RunsAfter(unsaved_seq), slice, filter));
    if (!saved) RETURN_IF_ERROR(AddKeptToFilter(slice, filter));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> KeyMaintenance::Seal() {
  if (index_.backlog() == 0) return false;
  KeyTable* table = nullptr;
  KeyRun run;
  {
    const FairLock lock(index_.mutex_);
    table = index_.frozen_.front().table.get();
    run.after_seq = index_.frozen_.front().after_seq;
    run.last_seq = index_.frozen_.front().last_seq;
  }
  if (run.last_seq > journal_.durable_seq()) return false;

  if (run.last_seq > base_seq()) {
    run.set = manifest_.next_set++;
    run.keys = static_cast<int64_t>(table->size());
    run.page_bits = BitsToSplit(run.keys, tuning_.key_page_size);
    std::vector<KeyFilter*> filters = {filter_.get()};
    if (regrowth_) filters.push_back(regrowth_->filter.get());
    RETURN_IF_ERROR(run.Write(store_, {}, table->records(), filters));
    filter_keys_ += run.keys;
    if (regrowth_) regrowth_->keys += run.keys;
    manifest_.runs.push_back(run);
    ASSIGN_OR_RETURN(manifest_.sealed_checksum, journal_.ChecksumAt(run.last_seq));
    RETURN_IF_ERROR(SaveManifest());
  }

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
  if (!busy()) PlanNext();
  if (!busy()) return false;
  RETURN_IF_ERROR(regrowth_ ? StepRegrowth() : merge_ ? StepMerge() : StepFilterSave());
  return true;
}

int64_t KeyMaintenance::next_filter_bytes() const {
  const int64_t keys = std::max<int64_t>(journal_.durable_seq() - entries_without_key_, 0);
  return LinesFor(keys) * int64_t{KeyFilter::kLineWords * sizeof(uint64_t)};
}

void KeyMaintenance::Publish() {
  entries_without_key_ = sealed_seq() - RememberedKeys();
  SealedKeys sealed{manifest_.runs,          filter_, manifest_.cold_seq,
                    manifest_.kept_keys > 0, held_,   base_};
  // What it replaces, such as an old filter, is freed after the lock is released.
  const FairLock lock(index_.mutex_);
  std::swap(index_.sealed_, sealed);
}

bool KeyMaintenance::must_tidy() const {
  constexpr size_t kManyRuns = 48;
  return busy() || FilterIsFull() || manifest_.runs.size() > kManyRuns;
}

bool KeyMaintenance::FilterIsFull() const {
  return std::max(RememberedKeys(), filter_keys_) + tuning_.key_table_size > filter_->capacity();
}

void KeyMaintenance::PlanNext() {
  const std::vector<KeyRun>& runs = manifest_.runs;
  const int64_t keys = RememberedKeys();
  if (FilterIsFull() || 2 * LinesFor(keys) < filter_->lines()) {
    regrowth_ = {.filter = std::make_unique<KeyFilter>(LinesFor(keys)),
                 .runs = RunsAfter(manifest_.cold_seq),
                 .keys = keys,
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
    if ((inputs.front().last_seq > manifest_.cold_seq) != (output.last_seq > manifest_.cold_seq) ||
        !MayMerge(output))
      continue;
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
    filter_save_ = {.set = manifest_.next_set++, .seq = sealed_seq(), .keys = filter_keys_};
  }
}

absl::Status KeyMaintenance::StepRegrowth() {
  HashSlice& slice = regrowth_->slice;
  RETURN_IF_ERROR(AddToFilter(regrowth_->runs, slice, *regrowth_->filter));
  RETURN_IF_ERROR(AddKeptToFilter(slice, *regrowth_->filter));
  if (++slice.index < slice.count()) return absl::OkStatus();
  filter_ = std::move(regrowth_->filter);
  filter_->AddAll(*held_);
  filter_keys_ = regrowth_->keys;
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
  manifest_.filter_keys = filter_save_->keys;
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
  filter.AddAll(records_);
  return absl::OkStatus();
}

}  // namespace hotledger
