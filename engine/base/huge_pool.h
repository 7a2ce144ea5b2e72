#ifndef ENGINE_BASE_HUGE_POOL_H_
#define ENGINE_BASE_HUGE_POOL_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "engine/base/huge_array.h"

namespace hotledger {

// Objects that are read at random, in huge pages. They never move. Not thread-safe.
template <class T>
class HugePool {
 public:
  HugePool() = default;
  HugePool(const HugePool&) = delete;
  HugePool& operator=(const HugePool&) = delete;
  ~HugePool() {
    for (size_t number = 0; number < made_; ++number) std::destroy_at(At(number));
  }

  // Returns a new object, or one as it was given back.
  T* Take() {
    if (unused_.empty()) {
      // A small ledger has no use for a whole huge page.
      if (made_ % kInChunk == 0) chunks_.emplace_back(kChunkBytes, /*huge_pages=*/made_ > 0);
      return std::construct_at(At(made_++));
    }
    T* const object = unused_.back();
    unused_.pop_back();
    return object;
  }

  void GiveBack(T* object) { unused_.push_back(object); }

 private:
  static constexpr size_t kChunkBytes = size_t{2} << 20;
  static constexpr size_t kInChunk = kChunkBytes / sizeof(T);

  T* At(size_t number) const {
    return reinterpret_cast<T*>(chunks_[number / kInChunk].data()) + number % kInChunk;
  }

  std::vector<HugeArray<std::byte>> chunks_;
  std::vector<T*> unused_;
  size_t made_ = 0;
};

}  // namespace hotledger

#endif  // ENGINE_BASE_HUGE_POOL_H_
