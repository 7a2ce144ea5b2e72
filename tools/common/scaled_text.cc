#include "tools/common/scaled_text.h"

#include <fmt/format.h>

#include "engine/json/json_writer.h"

namespace hotledger {

void AppendDecimal(std::string& out, absl::int128 minor_units, int scale) {
  if (minor_units < 0) out += '-';
  const absl::int128 size = minor_units < 0 ? -minor_units : minor_units;
  const size_t start = out.size();
  if (size <= kMaxAmount) {
    const fmt::format_int digits(static_cast<Amount>(size));
    out.append(digits.data(), digits.size());
  } else {
    out += DecimalText(size);
  }
  const auto decimals = static_cast<size_t>(scale);
  if (decimals == 0) return;
  if (out.size() - start <= decimals) out.insert(start, decimals + 1 - (out.size() - start), '0');
  out.insert(out.size() - decimals, 1, '.');
}

std::string ScaledText(absl::int128 minor_units, int scale) {
  std::string text;
  AppendDecimal(text, minor_units, scale);
  return text;
}

}  // namespace hotledger
