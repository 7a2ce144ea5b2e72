// A lower-case UUID, the usual key, as 16 bytes in place of 36.
//
// Of its 32 digits, 0 to 7 are the low halves of bytes 0 to 7, and 8 to 15 their high halves; 16 to
// 31 fill bytes 8 to 15 likewise. That order converts eight digits at a time.

#ifndef ENGINE_FORMAT_UUID_H_
#define ENGINE_FORMAT_UUID_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "engine/format/codec.h"

namespace hotledger {

class PackedUuid {
 public:
  static constexpr size_t kTextBytes = 36;

  // Returns false, and leaves `words` unspecified, unless `text` is a lower-case UUID.
  bool Pack(std::string_view text) {
    if (text.size() != kTextBytes || text[8] != '-' || text[13] != '-' || text[18] != '-' ||
        text[23] != '-') {
      return false;
    }
    uint64_t wrong = 0;
    const auto nibbles = [&](size_t first) {
      const uint64_t digits = LoadFixed<uint32_t>(&text[kQuads[first]]) |
                              uint64_t{LoadFixed<uint32_t>(&text[kQuads[first + 1]])} << 32;
      const uint64_t values = (digits + (digits >> 6 & kEachByte) * 9) & kEachByte * 0xF;
      wrong |= Digits(values) ^ digits;
      return values;
    };
    words = {nibbles(0) | nibbles(2) << 4, nibbles(4) | nibbles(6) << 4};
    return wrong == 0;
  }

  // Writes kTextBytes.
  void Unpack(char* text) const {
    text[8] = text[13] = text[18] = text[23] = '-';
    for (size_t part = 0; part < 4; ++part) {
      const uint64_t digits = Digits(words[part / 2] >> (part % 2 * 4) & kEachByte * 0xF);
      StoreFixed(text + kQuads[2 * part], static_cast<uint32_t>(digits));
      StoreFixed(text + kQuads[2 * part + 1], static_cast<uint32_t>(digits >> 32));
    }
  }

  std::array<uint64_t, 2> words{};

 private:
  static constexpr uint64_t kEachByte = 0x0101010101010101;
  // Where each run of four digits starts in the text.
  static constexpr std::array<size_t, 8> kQuads = {0, 4, 9, 14, 19, 24, 28, 32};

  static uint64_t Digits(uint64_t values) {
    const uint64_t letters = (values + kEachByte * 6) >> 4 & kEachByte;
    return values + kEachByte * '0' + letters * ('a' - '0' - 10);
  }
};

}  // namespace hotledger

#endif  // ENGINE_FORMAT_UUID_H_
