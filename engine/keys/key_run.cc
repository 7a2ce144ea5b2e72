#include "engine/keys/key_run.h"

#include <algorithm>
#include <numeric>

#include "engine/base/give_way.h"
#include "engine/format/codec.h"
#include "engine/format/hash.h"
#include "engine/records.h"

namespace hotledger {
namespace {

constexpr size_t kRecordBytes = 10;
constexpr size_t kHashBytes = 6;

KeyHash HashAt(const char* record) { return LoadFixed<uint64_t>(record) << 16; }

Seq OffsetAt(const char* record) { return LoadFixed<uint32_t>(record + kHashBytes); }

absl::Status CheckPage(std::string_view page) {
  return page.size() % kRecordBytes == 0 ? absl::OkStatus()
                                         : DerivedDamage("a page of the key index is malformed");
}

}  // namespace

int64_t BitsToSplit(int64_t total, int64_t each) {
  int64_t bits = 0;
  while ((total >> bits) > each) ++bits;
  return bits;
}

absl::Status KeyRun::Find(PageStore& store, KeyHash hash, std::string& page,
                          std::vector<Seq>& seqs) const {
  RETURN_IF_ERROR(store.GetPage(set, TopBits(hash, page_bits), page));
  RETURN_IF_ERROR(CheckPage(page));
  for (size_t at = 0; at < page.size(); at += kRecordBytes) {
    if (HashAt(&page[at]) == hash) seqs.push_back(after_seq + OffsetAt(&page[at]));
  }
  return absl::OkStatus();
}

absl::Status KeyRun::Read(PageStore& store, HashSlice slice,
                          std::vector<KeyRecord>& records) const {
  const int64_t first_page = slice.index << page_bits >> slice.bits;
  const int64_t pages = std::max<int64_t>(int64_t{1} << page_bits >> slice.bits, 1);
  return store.ScanPages(set, first_page, pages, [&](std::string_view page) {
    RETURN_IF_ERROR(CheckPage(page));
    for (size_t at = 0; at < page.size(); at += kRecordBytes) {
      const KeyHash hash = HashAt(&page[at]);
      if (!slice.Has(hash)) continue;
      records.push_back({hash, after_seq + OffsetAt(&page[at])});
    }
    return absl::OkStatus();
  });
}

absl::Status KeyRun::Write(PageStore& store, HashSlice slice, std::span<const KeyRecord> records,
                           std::span<KeyFilter* const> filters) {
  INVARIANT(slice.bits <= page_bits && last_seq - after_seq <= kMaxSpan);
  const int64_t first_page = slice.index << (page_bits - slice.bits);
  const auto page_of = [&](const KeyRecord& record) {
    return static_cast<size_t>(TopBits(record.hash, page_bits) - first_page);
  };

  // A counting sort, straight into the pages.
  std::vector<size_t> next(size_t{1} << (page_bits - slice.bits));
  for (const KeyRecord& record : records) next[page_of(record)] += kRecordBytes;
  // The buffer is reused, because faulting in fresh memory costs more than the sort.
  thread_local HugeArray<char> bytes;
  if (bytes.size() <= records.size() * kRecordBytes)
    bytes = HugeArray<char>(2 * records.size() * kRecordBytes + 1);
  std::vector<std::string_view> pages;
  size_t offset = 0;
  for (size_t& size : next) {
    pages.emplace_back(&bytes[offset], size);
    offset += std::exchange(size, offset);
  }
  constexpr size_t kAhead = 16;
  for (size_t i = 0; i < records.size(); ++i) {
    GiveWayAt(i);
    if (i + kAhead < records.size()) StartFetching(&bytes[next[page_of(records[i + kAhead])]]);
    const KeyRecord& record = records[i];
    size_t& at = next[page_of(record)];
    const uint64_t hash = record.hash >> 16;
    std::memcpy(&bytes[at], &hash, kHashBytes);
    StoreFixed(&bytes[at + kHashBytes], static_cast<uint32_t>(record.seq - after_seq));
    at += kRecordBytes;
  }
  for (KeyFilter* const filter : filters)
    filter->AddAll(records.size(), [&](size_t i) { return HashAt(&bytes[i * kRecordBytes]); });
  last_page_hash = static_cast<int64_t>(Hash(pages.back()));
  return store.AddPages(set, first_page, pages);
}

absl::Status KeyRun::CheckPresent(PageStore& store) const {
  std::string page;
  RETURN_IF_ERROR(store.GetPage(set, (int64_t{1} << page_bits) - 1, page));
  if (static_cast<int64_t>(Hash(page)) == last_page_hash) return absl::OkStatus();
  return DerivedDamage(fmt::format("page set {} is not the one that the key index names", set));
}

}  // namespace hotledger
