// Writes the binary form that codec.h describes.

#ifndef ENGINE_FORMAT_CODEC_WRITER_H_
#define ENGINE_FORMAT_CODEC_WRITER_H_

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <string_view>

#include "absl/numeric/int128.h"
#include "engine/format/codec_parts.h"

namespace hotledger {

// An upper bound on the bytes that Put writes for `value`.
template <class T>
size_t MaxSize(const T& value) {  // NOLINT(misc-no-recursion): a reply may hold others.
  size_t size = kMaxLengthBytes;
  if constexpr (Textual<T>) {
    size += value.size();
  } else if constexpr (Listing<T>) {
    for (const auto& item : value) size += MaxSize(item);
  } else if constexpr (Optional<T> || Boxed<T>) {
    if (value) size = MaxSize(*value);
  } else if constexpr (Described<T>) {
    ForEachField(value, [&](auto, const auto& member) { size += MaxSize(member); });
  } else if constexpr (std::is_same_v<T, absl::int128>) {
    size += kMaxLengthBytes;
  }
  return size;
}

inline constexpr std::array<uint64_t, 8> kTopBitsBefore = {
    0, 0x80, 0x8080, 0x808080, 0x80808080, 0x8080808080, 0x808080808080, 0x80808080808080};

// Writes `length` as LEB128, and returns its end. It may overwrite all kMaxLengthBytes at `out`.
// Times and balances take up to eight bytes, so that many are written as one word.
[[gnu::always_inline]] inline char* PutLength(char* out, uint64_t length) {
  if (length < 0x80) {
    *out = static_cast<char>(length);
    return out + 1;
  }
  // Each step moves the upper half of every group of bits up, until each byte has seven.
  uint64_t spread = length & 0xFFFFFFFFFFFFFF;
  spread += (spread & 0xFFFFFFF0000000) * 15;
  spread += (spread & 0x0FFFC0000FFFC000) * 3;
  spread += spread & 0x3F803F803F803F80;
  if (length >> 56 != 0) [[unlikely]] {
    StoreFixed(out, spread | kTopBitOfEachByte);
    out[8] = static_cast<char>(length >> 56);
    out[9] = 1;
    return out + 9 + (length >> 63);
  }
  const auto last_byte = static_cast<size_t>(63 ^ __builtin_clzll(spread)) / 8;
  StoreFixed(out, spread | kTopBitsBefore[last_byte]);
  return out + last_byte + 1;
}

// A struct that declares `using ViewOf = Other` has some of the fields of Other, under the same
// names and in the same order, and is written as that. This spares a writer the copying of text.
template <class Struct>
struct LayoutOf {
  using Type = Struct;
};
template <class Struct>
requires requires { typename Struct::ViewOf; }
struct LayoutOf<Struct> {
  using Type = typename Struct::ViewOf;
};

// The bit of a field in its struct's mask.
template <class Struct, class Field>
inline constexpr uint64_t kMaskBit =
    uint64_t{1} << FieldIndex<typename LayoutOf<Struct>::Type>(Field::name);

template <class Struct>
inline constexpr bool kFieldsInOrder =
    []<template <class...> class Fields, class... Field>(Fields<Field...>) {
      const std::array bits = {kMaskBit<Struct, Field>...};
      return std::is_sorted(bits.begin(), bits.end());
    }(boost::describe::describe_members<Struct, boost::describe::mod_public>{});

// Moves the bytes from just after `start` to `end` behind `length`, which takes more than the one
// byte at `start`. Returns their new end.
[[gnu::noinline]] inline char* InsertLongLength(char* start, const char* end, uint64_t length) {
  std::array<char, kMaxLengthBytes> bytes{};
  const auto size = static_cast<size_t>(PutLength(bytes.data(), length) - bytes.data());
  const auto moved = static_cast<size_t>(end - start - 1);
  std::memmove(start + size, start + 1, moved);
  std::memcpy(start, bytes.data(), size);
  return start + size + moved;
}

// A mask or a record's length is known only after what follows it, up to `end`, has been written.
// Most take one byte, which was left free at `start`. Returns the new end.
[[gnu::always_inline]] inline char* InsertLength(char* start, char* end, uint64_t length) {
  *start = static_cast<char>(length);
  return length < 0x80 ? end : InsertLongLength(start, end, length);
}

// Most texts are so short that calling memcpy would cost more than the copy.
[[gnu::always_inline]] inline char* PutBytes(char* out, std::string_view bytes) {
  const size_t size = bytes.size();
  if (size >= 8 && size <= 16) {
    StoreFixed(out, LoadFixed<uint64_t>(bytes.data()));
    StoreFixed(out + size - 8, LoadFixed<uint64_t>(bytes.data() + size - 8));
    return out + size;
  }
  return out + bytes.copy(out, size);
}

// Put looks at its limit only once for each struct, text and item, so it may write this far past
// it.
inline constexpr size_t kOverrunBytes = 64 * 2 * kMaxLengthBytes + 64;

template <Bulky T>
char* PutBulky(char* out, char* limit, const T& value);

template <Listing T>
char* PutList(char* out, char* limit, const T& list);

// Writes `value` at `out`, and returns its end. An end at or past `limit` means that it didn't fit.
template <class T>
[[gnu::always_inline]] inline char* Put(char* out, char* limit, const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return out;
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return PutLength(out, (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63));
  } else if constexpr (std::is_enum_v<T>) {
    *out = static_cast<char>(value);
    return out + 1;
  } else if constexpr (std::is_same_v<T, Time>) {
    return Put(out, limit, int64_t{value.time_since_epoch().count()});
  } else if constexpr (std::is_same_v<T, absl::int128>) {
    return PutLength(Put(out, limit, absl::Int128High64(value)), absl::Int128Low64(value));
  } else if constexpr (Textual<T>) {
    const std::string_view text = value;
    if (std::ssize(text) >= limit - out) return limit;
    return PutBytes(PutLength(out, text.size()), text);
  } else if constexpr (Bulky<T>) {
    return PutBulky(out, limit, value);
  } else if constexpr (Listing<T>) {
    return PutList(out, limit, value);
  } else if constexpr (Optional<T>) {
    return Put(out, limit, *value);
  } else {
    static_assert(kFieldsInOrder<T>, "a view must list its fields in the order of what it views");
    if (out >= limit) return limit;
    uint64_t mask = 0;
    char* end = out + 1;
    ForEachField(
        value, [&]<class Field>(Field, const auto& member) __attribute__((always_inline)) {
          if (!IsPresent(member)) return;
          mask |= kMaskBit<T, Field>;
          end = Put(end, limit, member);
        });
    return std::min(InsertLength(out, end, mask), limit);
  }
}

template <Listing T>
[[gnu::always_inline]] inline char* PutList(char* out, char* limit, const T& list) {
  out = PutLength(out, list.size());
  for (const auto& item : list) {
    if (out >= limit) return limit;
    out = Put(out, limit, item);
  }
  return out;
}

template <Bulky T>
[[gnu::noinline]] char* PutBulky(char* out, char* limit, const T& value) {
  if constexpr (Listing<T>) {
    return PutList(out, limit, value);
  } else {
    return Put(out, limit, *value);
  }
}

// Appends `bytes` as one record.
inline void AppendText(std::string& out, std::string_view bytes) {
  std::array<char, kMaxLengthBytes> length{};
  out.append(length.data(), PutLength(length.data(), bytes.size())).append(bytes);
}

// Makes `size` more bytes at the end of `out`, and returns the first.
inline char* Extend(std::string& out, size_t size) {
  out.append(size, '\0');
  return out.data() + out.size() - size;
}

// Writes `values` as one record, and returns its end, or null if it doesn't end before `limit`.
template <class... T>
[[gnu::noinline, gnu::flatten]] char* PutRecord(char* start, char* limit, const T&... values) {
  char* end = start + 1;
  ((end = Put(end, limit, values)), ...);
  return end < limit ? InsertLength(start, end, static_cast<size_t>(end - start - 1)) : nullptr;
}

template <class... T>
[[gnu::noinline]] void AppendLongRecord(std::string& out, const T&... values) {
  const size_t size = kMaxLengthBytes + (MaxSize(values) + ...);
  char* const start = Extend(out, size + kOverrunBytes);
  out.erase(static_cast<size_t>(PutRecord(start, start + size, values...) - out.data()));
}

// Appends `values`, one after another, to `out` as one record. None of them may view `out`.
template <class... T>
void AppendRecord(std::string& out, const T&... values) {
  // Most records are short, and trying whether one fits here is quicker than measuring it.
  constexpr size_t kShortBytes = 512;
  std::array<char, kShortBytes + kOverrunBytes> buffer;  // NOLINT(*-member-init)
  const char* const end = PutRecord(buffer.data(), buffer.data() + kShortBytes, values...);
  if (end == nullptr) return AppendLongRecord(out, values...);
  out.append(buffer.data(), static_cast<size_t>(end - buffer.data()));
}

template <class T>
std::string Encode(const T& value) {
  std::string bytes;
  AppendRecord(bytes, value);
  const auto ends_length = [](char byte) { return static_cast<uint8_t>(byte) < 0x80; };
  bytes.erase(bytes.begin(), std::find_if(bytes.begin(), bytes.end(), ends_length) + 1);
  return bytes;
}

}  // namespace hotledger

#endif  // ENGINE_FORMAT_CODEC_WRITER_H_
