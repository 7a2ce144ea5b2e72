// Tells, with one cache miss, that a key is in none of the key index's runs on disk.

#ifndef ENGINE_KEYS_KEY_FILTER_H_
#define ENGINE_KEYS_KEY_FILTER_H_

#include <atomic>
#include <cstdint>
#include <span>

#include "absl/numeric/int128.h"
#include "engine/base/give_way.h"
#include "engine/base/huge_array.h"
#include "engine/keys/key_table.h"

namespace hotledger {

// A blocked Bloom filter: a hash sets one bit in each of the eight words of one cache line. Lines
// follow the order of hashes, as the pages of a run do, so filling the filter from a run writes
// memory in order. One thread may add while others ask.
class KeyFilter {
 public:
  static constexpr size_t kLineWords = 8;
  // When full, at 16 bits a key, about one new key in a thousand is looked for on disk.
  static constexpr int64_t kLineKeys = 32;

  explicit KeyFilter(int64_t lines) : words_(static_cast<size_t>(lines) * kLineWords) {}

  int64_t lines() const { return static_cast<int64_t>(words_.size() / kLineWords); }
  int64_t capacity() const { return lines() * kLineKeys; }

  // The filter's memory, for saving and loading. Only the thread that adds may use it.
  std::span<char> bytes() { return {reinterpret_cast<char*>(words_.data()), words_.size_bytes()}; }

  void Prefetch(KeyHash hash) const { StartFetching(Line(hash)); }

  void Add(KeyHash hash) {
    uint64_t* const line = Line(hash);
    const uint64_t bits = Bits(hash);
#pragma GCC unroll 8
    for (size_t i = 0; i < kLineWords; ++i) {
      const std::atomic_ref word(line[i]);
      word.store(word.load(std::memory_order_relaxed) | uint64_t{1} << (bits >> (6 * i) & 63),
                 std::memory_order_relaxed);
    }
  }

  template <class HashOf>
  void AddAll(size_t count, HashOf hash_of) {
    constexpr size_t kAhead = 16;
    for (size_t i = 0; i < count; ++i) {
      GiveWayAt(i);
      if (i + kAhead < count) Prefetch(hash_of(i + kAhead));
      Add(hash_of(i));
    }
  }
  void AddAll(std::span<const KeyRecord> records) {
    AddAll(records.size(), [&](size_t i) { return records[i].hash; });
  }

  bool MayContain(KeyHash hash) const {
    uint64_t* const line = Line(hash);
    const uint64_t bits = Bits(hash);
    uint64_t all = 1;
#pragma GCC unroll 8
    for (size_t i = 0; i < kLineWords; ++i) {
      all &= std::atomic_ref(line[i]).load(std::memory_order_relaxed) >> (bits >> (6 * i) & 63);
    }
    return all != 0;
  }

 private:
  uint64_t* Line(KeyHash hash) const {
    return &words_[absl::Uint128High64(absl::uint128(hash) * (words_.size() / kLineWords)) *
                   kLineWords];
  }

  // Hashes in one line share their top bits, so the product spreads the rest over 48 new ones.
  static uint64_t Bits(KeyHash hash) { return (hash >> 16) * 0x9E3779B97F4A7C15 >> 16; }

  HugeArray<uint64_t> words_;
};

}  // namespace hotledger

#endif  // ENGINE_KEYS_KEY_FILTER_H_
