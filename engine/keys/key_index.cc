#include "engine/keys/key_index.h"

namespace hotledger {

KeyIndex::KeyIndex(Store& store, const Tuning& tuning)
    : store_(store),
      table_size_(tuning.key_table_size),
      table_capacity_(static_cast<size_t>(tuning.key_table_size) +
                      2 * (tuning.group_commands + kMaxSteps)),
      replay_bytes_(tuning.replay_bytes),
      active_(std::make_unique<KeyTable>(table_capacity_)) {}

void KeyIndex::FreezeIfBehind(Seq last_seq, Seq entries) {
  if (last_seq - active_after_seq_ <= entries) return;
  const FairLock lock(mutex_);
  frozen_.push_back({std::move(active_), active_after_seq_, last_seq});
  backlog_ = frozen_.size();
  active_ = spare_ != nullptr ? std::move(spare_) : std::make_unique<KeyTable>(table_capacity_);
  active_after_seq_ = last_seq;
  active_entry_bytes_ = 0;
}

absl::Status KeyIndex::View::FindLasting(KeyHash hash, std::vector<Seq>& seqs) const {
  const std::vector<KeyRecord>& held = *sealed_.held;
  auto at = std::partition_point(held.begin(), held.end(),
                                 [&](const KeyRecord& one) { return one.hash < hash; });
  std::vector<KeyRecord> records;
  for (; at != held.end() && at->hash == hash; ++at) records.push_back(*at);
  if (sealed_.has_kept_keys) RETURN_IF_ERROR(ReadKeptKeys(store_, hash, hash, records));
  seqs.clear();
  for (const KeyRecord& record : records) seqs.push_back(record.seq);
  return absl::OkStatus();
}

absl::Status KeyIndex::View::Read(JournalCursor& cursor, Seq seq, OwnedEntry& entry) const {
  if (seq > sealed_.base_seq()) return entry.Read(cursor, seq);
  RETURN_IF_ERROR(ReadKeptEntry(store_, seq, entry));
  return entry.get() != nullptr ? absl::OkStatus() : sealed_.base->ReadHold(seq, entry);
}

std::vector<KeyRecord> KeyIndex::View::RecentKeys() const {
  std::vector<KeyRecord> keys(active_.records().begin(), active_.records().end());
  for (const Frozen& frozen : frozen_) {
    keys.insert(keys.end(), frozen.table->records().begin(), frozen.table->records().end());
  }
  return keys;
}

}  // namespace hotledger
