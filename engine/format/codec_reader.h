// Reads the binary form that codec.h describes.

#ifndef ENGINE_FORMAT_CODEC_READER_H_
#define ENGINE_FORMAT_CODEC_READER_H_

#include <bit>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/numeric/int128.h"
#include "engine/format/codec_parts.h"

namespace hotledger {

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

#endif  // ENGINE_FORMAT_CODEC_READER_H_
