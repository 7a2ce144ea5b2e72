#include "engine/books/account_table.h"

#include <bit>
#include <utility>

namespace hotledger {

AccountTable::AccountTable(uint64_t hash_seed)
    : hash_seed_(hash_seed), slots_(512), chunk_starts_(kMaxAccounts >> kChunkBits) {}

AccountId AccountTable::Add(std::string_view name, AssetId asset, Seq opened_seq) {
  INVARIANT(size_ < kMaxAccounts);  // 200 GB of memory would have run out first.
  Reserve(size_ + 1);
  const bool large = size_ > 0;  // A small ledger has no use for whole huge pages.
  if (static_cast<size_t>(size_ >> kChunkBits) == chunks_.size()) {
    chunks_.emplace_back(size_t{1} << kChunkBits, large);
    chunk_starts_[chunks_.size() - 1] = chunks_.back().data();
  }
  const size_t label_size = Account::kNameAt + name.size();
  if (free_label_bytes_.size() < label_size)
    free_label_bytes_ = label_chunks_.emplace_back(size_t{2} << 20, large);
  char* const label = free_label_bytes_.data();
  free_label_bytes_ = free_label_bytes_.subspan(label_size);
  StoreFixed(label, opened_seq);
  name.copy(label + Account::kNameAt, name.size());

  Account& account = At(size_++);
  account.last_seq = opened_seq;
  account.label = label;
  account.set_last_refusal(0);
  account.set_inflow(0);
  account.asset = asset;
  account.name_size = static_cast<uint32_t>(name.size());
  Insert(Hash(name, hash_seed_) >> 32 << 32 | static_cast<uint64_t>(size_));
  return size_ - 1;
}

void AccountTable::RemoveLast() {
  Account& account = At(--size_);
  const auto after = [&](size_t at) { return (at + 1) & (slots_.size() - 1); };
  size_t at = Home(Hash(account.name(), hash_seed_));
  while (IdIn(slots_[at]) != size_) at = after(at);
  slots_[at] = 0;
  // A search stops at an empty slot, so those behind the gap must find their places again.
  for (at = after(at); slots_[at] != 0; at = after(at)) Insert(std::exchange(slots_[at], 0));

  const size_t label_size = Account::kNameAt + account.name_size;
  if (account.label + label_size == free_label_bytes_.data()) {
    free_label_bytes_ = {free_label_bytes_.data() - label_size,
                         free_label_bytes_.size() + label_size};
  }
  account = {};
}

void AccountTable::RemoveControlsOf(AccountId id) {
  INVARIANT(At(id).controls == &controls_.back());
  At(id).controls = nullptr;
  controls_.pop_back();
}

void AccountTable::Reserve(AccountId count) {
  const auto slots = static_cast<size_t>(count + count / 2);
  if (slots <= slots_.size()) return;
  const auto old = std::exchange(slots_, HugeArray<uint64_t>(std::bit_ceil(slots)));
  for (const uint64_t slot : old) {
    if (slot != 0) Insert(slot);
  }
}

Controls& AccountTable::ControlsOf(AccountId id) {
  Account& account = At(id);
  if (account.controls == nullptr) account.controls = &controls_.emplace_back();
  return *account.controls;
}

void AccountTable::Insert(uint64_t slot) {
  size_t at = Home(slot);
  while (slots_[at] != 0) at = (at + 1) & (slots_.size() - 1);
  slots_[at] = slot;
}

}  // namespace hotledger
