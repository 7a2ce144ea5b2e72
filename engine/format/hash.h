// XXH3, for checksums and for hash tables. Its output is fixed for good, so it may be stored.

#ifndef ENGINE_FORMAT_HASH_H_
#define ENGINE_FORMAT_HASH_H_

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace hotledger {

inline uint64_t Hash(std::string_view bytes, uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace hotledger

#endif  // ENGINE_FORMAT_HASH_H_
