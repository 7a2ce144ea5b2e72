#include "tests/support/fake_disk.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "engine/base/check.h"

namespace hotledger {

// A scan copies what it will visit, as its visitor may call the store.
class FakeDisk::View final : public Store {
 public:
  explicit View(FakeDisk& disk) : disk_(disk) {}

  absl::Status OpenHistory() {
    ASSIGN_OR_RETURN(history_, TieredJournal::Open(*this, disk_.local, disk_.archive, disk_.tiers));
    return absl::OkStatus();
  }
  TieredJournal& history() override { return *history_; }

  Identity identity() const override {
    return {.ledger = 1, .history = 2, .hash_seed = 3, .test_clock = disk_.test_clock};
  }
  int64_t SpareBytes() override { return disk_.spare_bytes; }
  int64_t SpareMemoryBytes() override { return disk_.spare_memory_bytes; }

  absl::Status AppendBlocks(std::span<const StoredBlock> appended) override {
    if (disk_.before_append) disk_.before_append();
    std::map<Seq, std::string> added;
    for (const StoredBlock& block : appended) added[block.first_seq] = block.bytes;
    return disk_.Write([&disk = disk_, added] { disk.blocks.insert(added.begin(), added.end()); });
  }

  absl::StatusOr<bool> GetBlock(Seq first_seq, std::string& bytes) override {
    const std::shared_lock lock(disk_.mutex_);
    ++disk_.blocks_read;
    const auto found = disk_.blocks.find(first_seq);
    if (found != disk_.blocks.end()) bytes = found->second;
    return found != disk_.blocks.end();
  }

  absl::StatusOr<bool> FindBlock(Seq seq, std::string& bytes) override {
    const std::shared_lock lock(disk_.mutex_);
    ++disk_.blocks_read;
    const auto after = disk_.blocks.upper_bound(seq);
    if (after != disk_.blocks.begin()) bytes = std::prev(after)->second;
    return after != disk_.blocks.begin();
  }

  absl::Status ScanBlocks(Seq first_seq, Seq last_seq, const Visit& visit) override {
    for (const auto& [seq, block] : Between(disk_.blocks, first_seq, last_seq, SIZE_MAX)) {
      ++disk_.blocks_read;
      RETURN_IF_ERROR(visit(block));
    }
    return absl::OkStatus();
  }

  absl::Status TrimBlocks(Seq seq) override {
    return disk_.Write([&disk = disk_, seq] {
      disk.trimmed_.clear();
      while (!disk.blocks.empty() && disk.blocks.begin()->first < seq) {
        disk.trimmed_.insert(disk.blocks.extract(disk.blocks.begin()));
      }
    });
  }

  absl::Status PutRecords(const Records& batch) override {
    return ChangeRecords([batch](RecordMap& map) {
      for (const auto& [key, value] : batch) map[key] = value;
    });
  }

  absl::Status EraseRecords(std::span<const std::string> keys) override {
    return ChangeRecords([erased = std::vector(keys.begin(), keys.end())](RecordMap& map) {
      for (const std::string& key : erased) map.erase(key);
    });
  }

  absl::Status SyncRecords() override {
    return disk_.Write([&disk = disk_] {
      for (const auto& change : std::exchange(disk.unsynced_, {})) change(disk.synced_records_);
    });
  }

  absl::Status ScanRecords(std::string_view first, std::string_view last, size_t limit,
                           const VisitRecord& visit) override {
    for (const auto& [key, value] : Between(disk_.records, first, last, limit))
      RETURN_IF_ERROR(visit(key, value));
    return absl::OkStatus();
  }

  absl::Status AddPages(PageSet set, int64_t first_page,
                        std::span<const std::string_view> added) override {
    return disk_.Write([&disk = disk_, set, first_page,
                        copies = std::vector<std::string>(added.begin(), added.end())] {
      int64_t page = first_page;
      INVARIANT(page == 0 || disk.pages.contains({set, page - 1}));
      for (const std::string& bytes : copies)
        INVARIANT(disk.pages.emplace(std::pair(set, page++), bytes).second);
    });
  }

  absl::Status GetPage(PageSet set, int64_t page, std::string& bytes) override {
    const std::shared_lock lock(disk_.mutex_);
    const auto found = disk_.pages.find({set, page});
    if (found == disk_.pages.end()) return absl::DataLossError("a page is missing");
    bytes = found->second;
    return absl::OkStatus();
  }

  absl::Status ScanPages(PageSet set, int64_t first_page, int64_t count,
                         const Visit& visit) override {
    std::string bytes;
    for (int64_t page = first_page; page < first_page + count; ++page) {
      RETURN_IF_ERROR(GetPage(set, page, bytes));
      RETURN_IF_ERROR(visit(bytes));
    }
    return absl::OkStatus();
  }

  absl::Status KeepOnlyPageSets(std::span<const PageSet> sets) override {
    return disk_.Write([&disk = disk_, kept = std::vector(sets.begin(), sets.end())] {
      std::erase_if(disk.pages, [&](const auto& page) {
        return !std::binary_search(kept.begin(), kept.end(), page.first.first);
      });
    });
  }

 private:
  absl::Status ChangeRecords(const std::function<void(RecordMap&)>& change) {
    return disk_.Write([&disk = disk_, change] {
      change(disk.records);
      disk.unsynced_.push_back(change);
    });
  }

  template <class Map, class Key>
  std::vector<typename Map::value_type> Between(const Map& map, Key first, Key last, size_t limit) {
    const std::shared_lock lock(disk_.mutex_);
    std::vector<typename Map::value_type> items;
    for (auto at = map.lower_bound(first);
         at != map.end() && at->first <= last && items.size() < limit; ++at) {
      items.push_back(*at);
    }
    return items;
  }

  FakeDisk& disk_;
  std::unique_ptr<TieredJournal> history_;
};

absl::StatusOr<std::unique_ptr<Store>> FakeDisk::Open() {
  auto store = std::make_unique<View>(*this);
  RETURN_IF_ERROR(store->OpenHistory());
  return store;
}

absl::Status FakeDisk::Write(const std::function<void()>& change) {
  const std::scoped_lock lock(mutex_);
  if (!faulted_ && --writes_left_ == 0) {
    faulted_ = true;
    in_doubt_ = change;
  }
  if (faulted_) return absl::UnavailableError("the disk failed");
  change();
  return absl::OkStatus();
}

void FakeDisk::Restart(Dice& dice) {
  if (const auto change = std::exchange(in_doubt_, nullptr); change && dice.Percent(50)) change();
  unsynced_.resize(dice.Below(unsynced_.size() + 1));
  if (!trimmed_.empty() && dice.Percent(50)) blocks.merge(trimmed_);
  trimmed_.clear();
  faulted_ = false;
  writes_left_ = 0;
  INVARIANT(View(*this).SyncRecords().ok());
  records = synced_records_;
}

}  // namespace hotledger
