#ifndef ENGINE_BASE_RANDOM_WORD_H_
#define ENGINE_BASE_RANDOM_WORD_H_

#include <cstdint>
#include <random>

namespace hotledger {

// 64 bits that nobody can predict, for ids and seeds.
inline uint64_t RandomWord() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

}  // namespace hotledger

#endif  // ENGINE_BASE_RANDOM_WORD_H_
