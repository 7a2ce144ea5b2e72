#include "tools/csv/balance_table.h"

#include <bit>
#include <random>

#include "engine/format/fields.h"
#include "engine/format/hash.h"
#include "engine/format/schema.h"

namespace hotledger {
namespace {

// The seed is random, so that users can't choose account names that collide.
uint64_t HashOfName(std::string_view account) {
  static const uint64_t seed = std::random_device()();
  return Hash(account, seed);
}

size_t RowIn(uint64_t slot) { return size_t{static_cast<uint32_t>(slot)} - 1; }

}  // namespace

Row& BalanceTable::Add(Row row, std::string_view asset) {
  if (free_name_bytes_.size() < row.account.size()) {
    free_name_bytes_ = names_.emplace_back(std::max(size_t{2} << 20, row.account.size()),
                                           /*huge_pages=*/!names_.empty());
  }
  row.account = {free_name_bytes_.data(),
                 row.account.copy(free_name_bytes_.data(), free_name_bytes_.size())};
  free_name_bytes_ = free_name_bytes_.subspan(row.account.size());
  if (!rows_.empty() && AssetOf(rows_.back()) == asset) {
    row.asset = rows_.back().asset;
  } else {
    const auto [known, added] = asset_places_.try_emplace(
        absl::string_view(asset.data(), asset.size()), static_cast<uint32_t>(assets_.size()));
    if (added) assets_.emplace_back(asset);
    row.asset = known->second;
  }
  return rows_.emplace_back(row);
}

void BalanceTable::Restrict(Row& row, Settings settings) {
  static const Settings defaults;
  // Settings that mean the same get one form, which a single `configure` can set.
  settings.overdraft = 0;
  if (settings.window != Window::kNone) settings.window_ms = defaults.window_ms;
  if (settings.window == Window::kWeek && settings.window_day > 7) settings.window_day = 7;
  if (settings.window_day == 1) settings.window_day.reset();
  if (settings.window_zone == "UTC") settings.window_zone.clear();
  bool restricted = false;
  ForEachField(settings, [&]<class Field>(Field, const auto& value) {
    restricted = restricted || value != defaults.*Field::pointer;
  });
  row.restrictions = restricted ? &restrictions_.emplace_back(settings) : nullptr;
}

void BalanceTable::RemoveIf(absl::FunctionRef<bool(const Row&)> unwanted) {
  if (std::erase_if(rows_, unwanted) > 0) slots_ = {};
}

uint64_t& BalanceTable::SlotOf(std::string_view account, uint64_t hash) {
  for (size_t at = hash;; ++at) {
    uint64_t& slot = slots_[at & (slots_.size() - 1)];
    if (slot == 0 || ((slot ^ hash) >> 32 == 0 && rows_[RowIn(slot)].account == account)) {
      return slot;
    }
  }
}

void BalanceTable::Index(absl::FunctionRef<void(const Row&, const Row&)> repeated) {
  constexpr size_t kAhead = 16;
  slots_ = HugeArray<uint64_t>(std::bit_ceil(rows_.size() * 3 / 2 + 1));
  for (size_t i = 0; i < rows_.size(); ++i) {
    if (i + kAhead < rows_.size()) {
      StartFetching(&slots_[HashOfName(rows_[i + kAhead].account) & (slots_.size() - 1)]);
    }
    const uint64_t hash = HashOfName(rows_[i].account);
    if (uint64_t& slot = SlotOf(rows_[i].account, hash); slot == 0) {
      slot = hash >> 32 << 32 | (i + 1);
    } else {
      repeated(rows_[i], rows_[RowIn(slot)]);
    }
  }
}

// A lookup is three dependent cache misses: the slot, the row and the name. Each step is prefetched
// for all the accounts before the next, so that the misses overlap.
void BalanceTable::Find(std::span<const std::string_view> accounts, std::vector<size_t>& places) {
  if (slots_.empty()) Index([](const Row& /*row*/, const Row& /*first*/) {});
  std::vector<size_t>& hashes = places;
  hashes.resize(accounts.size());
  const auto likely = [&](uint64_t hash) -> const Row* {
    for (size_t at = hash;; ++at) {
      const uint64_t slot = slots_[at & (slots_.size() - 1)];
      if (slot == 0) return nullptr;
      if ((slot ^ hash) >> 32 == 0) return &rows_[RowIn(slot)];
    }
  };
  for (size_t i = 0; i < accounts.size(); ++i) {
    hashes[i] = HashOfName(accounts[i]);
    StartFetching(&slots_[hashes[i] & (slots_.size() - 1)]);
  }
  for (const uint64_t hash : hashes) StartFetching(likely(hash));
  for (const uint64_t hash : hashes) {
    if (const Row* row = likely(hash)) StartFetching(row->account.data());
  }
  for (size_t i = 0; i < accounts.size(); ++i) places[i] = RowIn(SlotOf(accounts[i], hashes[i]));
}

}  // namespace hotledger
