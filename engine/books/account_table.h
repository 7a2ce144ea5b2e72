// All accounts, by id and by name.

#ifndef ENGINE_BOOKS_ACCOUNT_TABLE_H_
#define ENGINE_BOOKS_ACCOUNT_TABLE_H_

#include <algorithm>
#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "engine/base/huge_array.h"
#include "engine/books/account.h"
#include "engine/format/hash.h"
#include "engine/journal/entry.h"

namespace hotledger {

inline constexpr AccountId kNoAccount = -1;

// An account never moves, so a thread that has learnt an id may read that account's name while
// others are added. Shard loops share the table: nothing is added while they run.
class AccountTable {
 public:
  explicit AccountTable(uint64_t hash_seed);

  AccountId size() const { return size_; }
  Account& operator[](AccountId id) { return At(id); }
  const Account& operator[](AccountId id) const { return At(id); }

  AccountId Find(std::string_view name) const {
    const uint64_t hash = Hash(name, hash_seed_);
    for (size_t at = Home(hash); slots_[at] != 0; at = (at + 1) & (slots_.size() - 1)) {
      if (SameTag(slots_[at], hash) && SameName(At(IdIn(slots_[at])).name(), name))
        return IdIn(slots_[at]);
    }
    return kNoAccount;
  }

  // Given the hash of a name, returns true if an account has that name, and nearly always false if
  // none has.
  bool MayContain(uint64_t hash) const { return Likely(hash) != nullptr; }

  // `name` must be new.
  AccountId Add(std::string_view name, AssetId asset, Seq opened_seq);

  // These undo the latest Add, and the latest ControlsOf that gave an account controls.
  void RemoveLast();
  void RemoveControlsOf(AccountId id);

  void PrefetchPlaceOf(std::string_view name) const {
    StartFetching(&slots_[Home(Hash(name, hash_seed_))]);
  }

  // Sizes the table for `count` accounts in all.
  void Reserve(AccountId count);

  // Gives the account default controls if it has none.
  Controls& ControlsOf(AccountId id);

  // Finding a name takes three dependent cache misses. Call this before finding the name whose
  // hash is `hashes[index]`, to prefetch for the names that follow it.
  void PrefetchAhead(std::span<const uint64_t> hashes, size_t index) const {
    constexpr size_t kStride = 6;
    if (size_ < kCachedAccounts || index + kStride >= hashes.size()) return;
    const auto ahead = [&](size_t strides) {
      return hashes[std::min(index + strides * kStride, hashes.size() - 1)];
    };
    StartFetching(&slots_[Home(ahead(3))]);
    if (const Account* account = Likely(ahead(2))) StartFetching(account);
    if (const Account* account = Likely(ahead(1))) {
      StartFetching(account->label + Account::kInflowAt);
      StartFetching(account->label + Account::kNameAt + account->name_size - 1);
      if (const char* const grants = reinterpret_cast<const char*>(account->grants)) {
        StartFetching(grants);
        StartFetching(grants + 63);
      }
    }
  }

 private:
  static constexpr int kChunkBits = 15;  // 2 MB, one huge page.
  static constexpr AccountId kMaxAccounts = AccountId{1} << 31;
  static constexpr AccountId kCachedAccounts = 4096;

  // A slot holds the top half of a name's hash, then its id plus one.
  static bool SameTag(uint64_t slot, uint64_t hash) { return (slot ^ hash) >> 32 == 0; }
  // memcmp would read past the end of a short name, into a cache line that was not prefetched.
  static bool SameName(std::string_view one, std::string_view other) {
    const size_t size = one.size();
    if (size != other.size() || size < 8 || size > 16) return one == other;
    const auto differ = [&](size_t at) {
      return LoadFixed<uint64_t>(one.data() + at) ^ LoadFixed<uint64_t>(other.data() + at);
    };
    return (differ(0) | differ(size - 8)) == 0;
  }
  static AccountId IdIn(uint64_t slot) { return AccountId{static_cast<uint32_t>(slot)} - 1; }
  size_t Home(uint64_t hash) const { return (hash >> 32) * slots_.size() >> 32; }

  Account& At(AccountId id) const {
    const auto place = static_cast<size_t>(id);
    return chunk_starts_[place >> kChunkBits][place & ((1 << kChunkBits) - 1)];
  }

  const Account* Likely(uint64_t hash) const {
    for (size_t at = Home(hash); slots_[at] != 0; at = (at + 1) & (slots_.size() - 1)) {
      if (SameTag(slots_[at], hash)) return &At(IdIn(slots_[at]));
    }
    return nullptr;
  }

  void Insert(uint64_t slot);

  uint64_t hash_seed_;
  AccountId size_ = 0;
  HugeArray<uint64_t> slots_;
  HugeArray<Account*> chunk_starts_;
  std::vector<HugeArray<Account>> chunks_;
  std::vector<HugeArray<char>> label_chunks_;
  std::span<char> free_label_bytes_;
  std::deque<Controls> controls_;
};

}  // namespace hotledger

#endif  // ENGINE_BOOKS_ACCOUNT_TABLE_H_
