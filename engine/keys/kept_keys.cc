#include "engine/keys/kept_keys.h"

#include "engine/keys/key_index.h"

namespace hotledger {

absl::Status ImportKept(const Table& table, const Hasher& hasher, RecordStore& store,
                        std::vector<KeyRecord>& keys) {
  RecordStore::Records records;
  OwnedEntry owned;
  RETURN_IF_ERROR(table.Scan(1, kMaxAmount, [&](Seq seq, std::string_view bytes) {
    RETURN_IF_ERROR(owned.Decode(seq, bytes));
    records.emplace_back(RecordKey(RecordKind::kKeptEntry, seq), bytes);
    if (const std::string_view key = KeyOf(*owned.get()); !key.empty()) {
      keys.push_back({hasher.OfKey(key), seq});
      records.emplace_back(RecordKey(RecordKind::kKeptKey, keys.back().hash, seq), "");
    }
    return absl::OkStatus();
  }));
  return store.PutRecords(records);
}

absl::Status ReadKeptKeys(RecordStore& store, KeyHash first, KeyHash last,
                          std::vector<KeyRecord>& keys) {
  return store.ScanRecords(
      RecordKey(RecordKind::kKeptKey, first), RecordKey(RecordKind::kKeptKey, last, kMaxAmount),
      SIZE_MAX, [&](std::string_view key, std::string_view /*value*/) {
        keys.push_back({static_cast<KeyHash>(LastNumberOf(key.substr(0, key.size() - sizeof(Seq)))),
                        LastNumberOf(key)});
        return absl::OkStatus();
      });
}

absl::Status ReadKeptEntry(RecordStore& store, Seq seq, OwnedEntry& entry) {
  entry.Reset();
  const std::string key = RecordKey(RecordKind::kKeptEntry, seq);
  return store.ScanRecords(key, key, 1, [&](std::string_view /*key*/, std::string_view bytes) {
    return entry.Decode(seq, bytes);
  });
}

}  // namespace hotledger
