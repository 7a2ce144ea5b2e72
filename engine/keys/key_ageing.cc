// The part of KeyMaintenance that a retention needs: keys turn cold, and kept ones are set apart.

#include <algorithm>
#include <utility>

#include "engine/keys/key_maintenance.h"

namespace hotledger {

std::optional<Seq> KeyMaintenance::NextColdSeq() const {
  const std::vector<KeyRun> remembered = RunsAfter(manifest_.cold_seq);
  return remembered.empty() ? std::nullopt : std::optional(remembered.front().last_seq);
}

std::vector<KeyRun> KeyMaintenance::RunsAfter(Seq seq) const {
  const std::vector<KeyRun>& runs = manifest_.runs;
  return {std::partition_point(runs.begin(), runs.end(),
                               [&](const KeyRun& run) { return run.last_seq <= seq; }),
          runs.end()};
}

// A run ages as a whole, so none may be over a quarter of the remembered keys, or of the cold ones.
bool KeyMaintenance::MayMerge(const KeyRun& output) const {
  const int64_t remembered = KeysAfter(manifest_.cold_seq);
  const int64_t alike =
      output.last_seq > manifest_.cold_seq ? remembered : KeysAfter(0) - remembered;
  return HasDiskSpaceFor(output.keys) && (!ageing_ || 4 * output.keys <= alike);
}

absl::Status KeyMaintenance::ImportKeptOf(const Snapshot& snapshot) {
  const std::vector<ObjectInfo>& tables = snapshot.header().kept;
  const auto next = std::partition_point(
      tables.begin(), tables.end(),
      [&](const ObjectInfo& table) { return SeqsOf(table).last_seq <= manifest_.kept_seq; });
  Seq reached = snapshot.seq();
  if (next != tables.end()) {
    ASSIGN_OR_RETURN(const std::shared_ptr<const Table> table,
                     Table::Open(store_.history().local(), *next));
    records_.clear();
    RETURN_IF_ERROR(ImportKept(*table, hasher_, store_, records_));
    filter_->AddAll(records_);
    manifest_.kept_keys += std::ssize(records_);
    if (next + 1 != tables.end()) reached = SeqsOf(*next).last_seq;
  }
  manifest_.kept_seq = reached;
  return SaveManifest();
}

absl::Status KeyMaintenance::AddKeptToFilter(HashSlice slice, KeyFilter& filter) {
  records_.clear();
  if (manifest_.kept_keys > 0)
    RETURN_IF_ERROR(ReadKeptKeys(store_, slice.first(), slice.last(), records_));
  filter.AddAll(records_);
  return absl::OkStatus();
}

void KeyMaintenance::Cool(Seq seq, std::vector<KeyRecord> held,
                          std::shared_ptr<const Snapshot> base) {
  INVARIANT(seq >= manifest_.cold_seq && seq <= manifest_.kept_seq);
  manifest_.cold_seq = seq;
  std::sort(held.begin(), held.end(),
            [](const KeyRecord& a, const KeyRecord& b) { return a.hash < b.hash; });
  filter_->AddAll(held);
  held_ = std::make_shared<const std::vector<KeyRecord>>(std::move(held));
  if (base != nullptr) base_ = std::move(base);
  Publish();
}

absl::Status KeyMaintenance::SaveCooling() {
  ForgetPassedRuns();
  RETURN_IF_ERROR(SaveManifest());
  return DropUnusedPages();
}

void KeyMaintenance::ForgetPassedRuns() {
  manifest_.runs = RunsAfter(base_seq());
  // A saved filter is completed from the runs after it, so it is useless once one of those has
  // gone.
  if (manifest_.filter_seq < base_seq())
    manifest_.filter_lines = manifest_.filter_seq = manifest_.filter_keys = 0;
}

}  // namespace hotledger
