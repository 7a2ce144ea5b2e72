#ifndef TESTS_SUPPORT_DICE_H_
#define TESTS_SUPPORT_DICE_H_

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace hotledger {

// Random numbers. A seed gives the same ones with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t Word() { return engine_(); }

  // From `low` to `high`, both included.
  int64_t Between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(Word() % (static_cast<uint64_t>(high - low) + 1));
  }
  size_t Below(size_t bound) { return Word() % bound; }
  bool Percent(int chance) { return Between(1, 100) <= chance; }

  template <class Items>
  const auto& From(const Items& items) {
    return *std::next(std::begin(items), static_cast<ptrdiff_t>(Below(std::size(items))));
  }
  template <class T>
  T Among(std::initializer_list<T> items) {
    return From(items);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_DICE_H_
