#include "tools/cli/typed_amounts.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "absl/strings/numbers.h"
#include "tools/common/scaled_text.h"

namespace hotledger {
namespace {

// Calls `visit` with each amount that is digits, points and commas, and with the number of its leg.
template <class Visit>
void ForEachAmount(Verb& verb, Visit visit) {
  for (VerbField& field : verb.fields) {
    if (!IsMoney(field.schema.name)) continue;
    const size_t stride = field.schema.kind == Kind::kLegs ? 3 : 1;
    for (size_t i = stride - 1; i < field.words.size(); i += stride) {
      std::string& word = field.words[i];
      if (word.find_first_not_of("0123456789.,") == std::string::npos) visit(word, i / stride);
    }
  }
}

bool HasMark(std::string_view word) { return word.find_first_of(".,") != std::string_view::npos; }

Problem ReadTypedAmount(std::string& word, const Decimals& decimals) {
  const auto scale = static_cast<size_t>(decimals.count);
  if (!HasMark(word)) {
    Amount whole = 0;
    if (scale == 0 || !absl::SimpleAtoi(word, &whole) || whole == 0) return std::nullopt;
    return fmt::format(
        "the amount {0} could be read two ways, as its asset has {1} decimal{2}: write {0}.{3} or "
        "{4}, or pass --minor-units",
        whole, scale, scale == 1 ? "" : "s", std::string(scale, '0'),
        ScaledText(whole, decimals.count));
  }
  if (decimals.status != Status::kOk) {
    return fmt::format(
        "the amount {} needs its asset's scale, but the read for that got {}; check the names and "
        "the retention, or give whole minor units with --minor-units",
        word, StatusName(decimals.status));
  }
  if (scale == 0) {
    return fmt::format(
        "the amount {} must be a whole number; amounts are in minor units, such as cents, so write "
        "1.50 as 150",
        word);
  }
  const size_t point = word.find('.');
  const std::string fraction = point == std::string::npos ? "" : word.substr(point + 1);
  // Even zeros are refused beyond the scale, because 1.500 may be meant as fifteen hundred.
  if (fraction.empty() || fraction.size() > scale || HasMark(fraction) ||
      HasMark(word.substr(0, point))) {
    return fmt::format(
        "the amount {} must have a decimal point, at most {} decimal{} and no other mark, as in {}",
        word, scale, scale == 1 ? "" : "s", "1500." + std::string(scale, '0'));
  }
  const std::string digits =
      word.substr(0, point) + fraction + std::string(scale - fraction.size(), '0');
  if (Amount units = 0; !absl::SimpleAtoi(digits, &units) || units > kMaxAmount) {
    return fmt::format("the amount {} is above the largest, {}", word,
                       ScaledText(kMaxAmount, decimals.count));
  }
  word = digits;
  return std::nullopt;
}

}  // namespace

void MaskDecimals(Verb& verb) {
  ForEachAmount(verb, [](std::string& word, size_t /*leg*/) {
    if (HasMark(word)) word = "1";
  });
}

Problem ToMinorUnits(Verb& verb, const Command& command, Scales& scales) {
  std::vector<Decimals> legs;
  Problem problem;

  ForEachAmount(verb, [&](std::string& word, size_t leg) {
    if (legs.empty()) legs = scales.OfLegs(command);

    if (!problem) problem = ReadTypedAmount(word, AtLeg(legs, leg));
  });
  if (scales.withheld()) {
    return "this token may not read how many decimals the asset has; give whole minor units with "
           "--minor-units, or use a token whose --ops include balance and lookup";
  }
  return problem;
}

}  // namespace hotledger
