// The one binary form, used on the wire and on disk (docs/protocol.md):
//
//   length    unsigned LEB128
//   integer   zigzag, then as a length; a time is microseconds since the Unix epoch
//   enum      one byte
//   text      its length, then its bytes
//   list      its length, then its items
//   struct    a mask, as a length, whose bit i says that field i follows; then those fields.
//             A field that is zero, empty or absent is left out. A flag is its bit alone.
//   record    its length, then its bytes
//
// A field added at the end of a struct therefore leaves all existing bytes readable.

#ifndef ENGINE_FORMAT_CODEC_H_
#define ENGINE_FORMAT_CODEC_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "absl/numeric/int128.h"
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

inline constexpr uint64_t kTopBitOfEachByte = 0x8080808080808080;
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

// A struct that is held in a vector, a box or an optional. It is rare or large, so the functions
// that inline all that they call make an exception for it. That keeps them small, and quick to
// compile.
template <class T>
concept Bulky = Boxed<T> ||
    (Described<typename T::value_type> &&
     (Optional<T> || std::is_same_v<T, std::vector<typename T::value_type>>));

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

// Reads what Put wrote, from bytes that need not be trusted. After the first fault all reads give
// zero, so one check at the end is enough.
class Reader {
 public:
  // No list that is read may have more than `max_items`.
  explicit Reader(std::string_view bytes, size_t max_items = SIZE_MAX)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()), max_items_(max_items) {}

  bool ok() const { return ok_; }
  bool empty() const { return next_ == end_; }
  bool finished() const { return ok_ && empty(); }
  std::string_view rest() const { return {next_, static_cast<size_t>(end_ - next_)}; }

  [[gnu::always_inline]] uint64_t Length() {
    if (next_ != end_ && static_cast<int8_t>(*next_) >= 0) return static_cast<uint8_t>(*next_++);
    if (end_ - next_ >= 8) {
      uint64_t word = LoadFixed<uint64_t>(next_);
      if (const uint64_t ends = ~word & kTopBitOfEachByte; ends != 0) {
        next_ += std::countr_zero(ends) / 8 + 1;
        word &= ends ^ (ends - 1);
        word = (word & 0x007F007F007F007F) | (word & 0x7F007F007F007F00) >> 1;
        word = (word & 0x00003FFF00003FFF) | (word & 0x3FFF00003FFF0000) >> 2;
        return (word & 0xFFFFFFF) | (word & 0x0FFFFFFF00000000) >> 4;
      }
    }
    const auto [length, after] = AnyLength(next_, end_);
    after != nullptr ? void(next_ = after) : Fail();
    return length;
  }

  // A record, or a text.
  [[gnu::always_inline]] std::string_view Record() {
    const uint64_t length = Length();
    if (length > rest().size()) {
      Fail();
      return {};
    }
    next_ += length;
    return {next_ - length, length};
  }

  // Overwrites all of `value`, keeping the memory that it has. Views point into the bytes.
  template <class T>
  void Get(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      value = true;
    } else if constexpr (std::is_same_v<T, int64_t>) {
      const uint64_t zigzag = Length();
      value = static_cast<int64_t>((zigzag >> 1) ^ -(zigzag & 1));
    } else if constexpr (std::is_enum_v<T>) {
      if (empty()) Fail();
      value = empty() ? T{} : static_cast<T>(*next_++);
    } else if constexpr (std::is_same_v<T, Time>) {
      value = Time(Time::duration(Next<int64_t>()));
    } else if constexpr (std::is_same_v<T, absl::int128>) {
      const auto high = Next<int64_t>();
      value = absl::MakeInt128(high, Length());
    } else if constexpr (std::is_base_of_v<Text, T>) {
      static_cast<Text&>(value) = Record();
    } else if constexpr (Textual<T>) {
      value = Record();
    } else if constexpr (Bulky<T>) {
      const char* const after = GetBulky(next_, end_, max_items_, in_box_, in_group_, value);
      after != nullptr ? void(next_ = after) : Fail();
    } else if constexpr (Listing<T>) {
      GetList(value);
    } else if constexpr (Optional<T>) {
      Get(value.emplace());
    } else {
      GetStruct(value);
    }
  }

  template <class T>
  T Next() {
    T value{};
    Get(value);
    return value;
  }

 private:
  // Gives the length at `at` and its end, which is null if it is malformed. It takes no `this`, so
  // that a reader can stay in registers.
  [[gnu::noinline]] static std::pair<uint64_t, const char*> AnyLength(const char* at,
                                                                      const char* end) {
    uint64_t length = 0;
    for (int shift = 0; shift < 64 && at != end; shift += 7) {
      const auto byte = static_cast<uint8_t>(*at++);
      length |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80 && (shift < 63 || byte <= 1)) return {length, at};
    }
    return {0, nullptr};
  }

  // It takes the parts of a reader and returns its `next_`, or null, for the same reason.
  template <Bulky T>
  [[gnu::noinline, gnu::flatten]] static const char* GetBulky(const char* next, const char* end,
                                                              size_t max_items, bool in_box,
                                                              bool in_group, T& value) {
    Reader reader({next, end}, max_items);
    reader.in_box_ = in_box;
    reader.in_group_ = in_group;
    if constexpr (Listing<T>) {
      reader.GetList(value);
    } else if constexpr (Boxed<T>) {
      reader.GetBoxed(value);
    } else {
      reader.Get(value.emplace());
    }
    return reader.ok_ ? reader.next_ : nullptr;
  }

  template <class T>
  [[gnu::noinline]] static void Resize(T& value, size_t size) {
    if constexpr (Listing<T>) {
      value.resize(size);
    } else {
      value.reset();
    }
  }

  template <class T>
  [[gnu::always_inline]] static void Clear(T& value) {
    if constexpr (Bulky<T>) {
      if (IsPresent(value)) Resize(value, 0);
    } else if constexpr (Listing<T> || std::is_same_v<T, std::string>) {
      if (!value.empty()) value.clear();
    } else if constexpr (Optional<T>) {
      if (value) value.reset();
    } else if constexpr (Described<T>) {
      ForEachField(value, [](auto, auto& member) { Clear(member); });
    } else {
      value = T{};
    }
  }

  template <class T>
  void GetList(T& list) {
    uint64_t size = Length();
    if (size > rest().size() || size > max_items_) {  // Every item takes at least a byte.
      Fail();
      size = 0;
    }
    // Only a group's reply holds replies, and a sender must not be able to overflow the stack.
    constexpr bool kNests = requires { list.front().replies; };
    if (kNests && std::exchange(in_group_, true)) return Fail();
    if (Bulky<T> ? list.size() != size : list.size() > size) Resize(list, size);
    if constexpr (!Bulky<T>) {
      while (list.size() < size) list.emplace_back();
    }
    for (auto& item : list) Get(item);
    if (kNests) in_group_ = false;
  }

  template <class T>
  [[gnu::noinline]] void GetBoxed(std::shared_ptr<const T>& box) {
    // No valid value nests deeper, and a sender must not be able to overflow the stack.
    if (in_box_) return Fail();
    in_box_ = true;
    box = std::make_shared<const T>(Next<T>());
    in_box_ = false;
  }

  template <Described T>
  void GetStruct(T& value) {
    uint64_t mask = Length();
    ForEachField(
        value, [&](auto, auto& member) __attribute__((always_inline)) {
          (mask & 1) != 0 ? Get(member) : Clear(member);
          mask >>= 1;
        });
    if (mask != 0) Fail();
  }

  void Fail() {
    ok_ = false;
    next_ = end_;
  }

  const char* next_;
  const char* end_;
  size_t max_items_;
  bool ok_ = true;
  bool in_box_ = false;
  bool in_group_ = false;
};

// False unless `bytes` are exactly one `T`.
template <class T>
bool Decode(std::string_view bytes, T& value) {
  Reader reader(bytes);
  reader.Get(value);
  return reader.finished();
}

}  // namespace hotledger

#endif  // ENGINE_FORMAT_CODEC_H_
