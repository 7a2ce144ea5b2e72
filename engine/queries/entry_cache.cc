#include "engine/queries/entry_cache.h"

#include <utility>

namespace hotledger {

bool EntryCache::Generation::Find(Seq seq, std::string& bytes) const {
  const auto found = offsets.find(seq);
  if (found == offsets.end()) return false;
  bytes = Reader(std::string_view(records).substr(found->second)).Record();
  return true;
}

bool EntryCache::Find(AccountId account, Seq seq, std::string& bytes) {
  Part& part = PartOf(account);
  MutexLock lock(part.mutex);
  if (part.young.Find(seq, bytes)) return true;
  if (!part.old.Find(seq, bytes)) return false;
  lock.Unlock();
  Add(account, seq, bytes);
  return true;
}

void EntryCache::Add(AccountId account, Seq seq, std::string_view bytes) {
  constexpr size_t kLargestEntryBytes = 2048;
  constexpr size_t kIndexBytes = 32;  // For each entry, on average.
  if (bytes.size() > kLargestEntryBytes) return;
  Part& part = PartOf(account);
  const MutexLock lock(part.mutex);
  Generation& young = part.young;
  if (young.records.size() + kIndexBytes * young.offsets.size() + bytes.size() >
      generation_bytes_) {
    std::swap(young, part.old);
    young.offsets.clear();
    young.records.clear();
  }
  if (young.records.empty()) young.records.reserve(generation_bytes_);
  if (young.offsets.emplace(seq, young.records.size()).second) AppendText(young.records, bytes);
}

}  // namespace hotledger
