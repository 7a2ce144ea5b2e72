// Memory for the tables that are read at random.

#ifndef ENGINE_BASE_HUGE_ARRAY_H_
#define ENGINE_BASE_HUGE_ARRAY_H_

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

namespace hotledger {

// Starts to bring `place` into the cache.
inline void StartFetching(const void* place) {
  __builtin_prefetch(place);
  asm volatile(
      // Without this, GCC finds that a function which only prefetches does nothing, and drops it.
      "");
}

// A fixed array of zeros. It costs nothing until it is touched, asks for huge pages, since a TLB
// miss costs as much as a cache miss, and goes back to the system as soon as it is destroyed.
template <class T>
class HugeArray : public std::span<T> {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  HugeArray() = default;
  explicit HugeArray(size_t size, bool huge_pages = true) {
    const size_t bytes =
        size * sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer.
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    if (huge_pages) madvise(memory, bytes, MADV_HUGEPAGE);
    view() = {static_cast<T*>(memory), size};
  }
  HugeArray(HugeArray&& other) noexcept { std::swap(view(), other.view()); }
  HugeArray& operator=(HugeArray&& other) noexcept {
    std::swap(view(), other.view());
    return *this;
  }
  ~HugeArray() {
    if (!this->empty()) munmap(this->data(), this->size_bytes());
  }

 private:
  std::span<T>& view() { return *this; }
};

}  // namespace hotledger

#endif  // ENGINE_BASE_HUGE_ARRAY_H_
