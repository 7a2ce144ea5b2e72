// What the writer and the reader of the binary form share.

#ifndef ENGINE_FORMAT_CODEC_PARTS_H_
#define ENGINE_FORMAT_CODEC_PARTS_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "engine/format/fields.h"

namespace hotledger {

static_assert(std::endian::native == std::endian::little, "fixed-width fields are stored as is");

template <class T>
T LoadFixed(const char* bytes) {
  T value{};
  std::memcpy(static_cast<void*>(&value), bytes, sizeof value);
  return value;
}

template <class T>
void StoreFixed(char* bytes, const T& value) {
  std::memcpy(bytes, &value, sizeof value);
}

template <class T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline constexpr size_t kMaxLengthBytes = 10;
inline constexpr uint64_t kTopBitOfEachByte = 0x8080808080808080;

template <class T>
[[gnu::always_inline]] inline bool IsPresent(const T& value) {
  if constexpr (Textual<T> || Listing<T>) {
    return !value.empty();
  } else if constexpr (Optional<T> || Boxed<T>) {
    return static_cast<bool>(value);
  } else if constexpr (Described<T>) {
    bool any = false;
    ForEachField(value, [&](auto, const auto& member) { any = any || IsPresent(member); });
    return any;
  } else {
    return value != T{};
  }
}

// A struct that is held in a vector, a box or an optional. It is rare or large, so the functions
// that inline all that they call make an exception for it. That keeps them small, and quick to
// compile.
template <class T>
concept Bulky = Boxed<T> ||
    (Described<typename T::value_type> &&
     (Optional<T> || std::is_same_v<T, std::vector<typename T::value_type>>));

}  // namespace hotledger

#endif  // ENGINE_FORMAT_CODEC_PARTS_H_
