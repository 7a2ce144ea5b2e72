#include "tools/csv/decimal.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "tools/csv/currency.h"
#include "tools/csv/line_problems.h"

namespace hotledger {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

void TrimSpaces(std::string_view& text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
}

bool TakeFromEitherEnd(std::string_view& text, std::string_view part) {
  if (text.starts_with(part)) {
    text.remove_prefix(part.size());
  } else if (text.ends_with(part)) {
    text.remove_suffix(part.size());
  } else {
    return false;
  }
  TrimSpaces(text);
  return true;
}

// Takes a symbol, a code or, as in "$5 USD", both off `text`. Returns the code if there is one.
std::string_view TakeCurrencyName(std::string_view& text) {
  const CurrencySymbol* const first = TakeCurrency(text);
  if (first == nullptr) return {};
  TrimSpaces(text);
  std::string_view rest = text;
  const CurrencySymbol* const second = TakeCurrency(rest);
  const bool first_is_code = first->kind == CurrencySymbol::kCode;
  if (second == nullptr || first_is_code == (second->kind == CurrencySymbol::kCode)) {
    return first->text;
  }
  text = rest;
  TrimSpaces(text);
  return (first_is_code ? first : second)->text;
}

// Accepts plain digits, groups of three with one kind of separator, and India's 12,34,567.
bool IsWholePart(std::string_view text, char mark) {
  const auto* const first = std::find_if_not(text.begin(), text.end(), IsDigit);
  if (first == text.end()) return true;
  const char separator = *first;
  if (separator == mark || std::string_view(".,' ").find(separator) == std::string_view::npos ||
      first == text.begin() || first > text.begin() + 3 || text.front() == '0') {
    return false;
  }
  for (std::string_view rest(first, text.end()); !rest.empty();) {
    const std::string_view group = rest.substr(1, rest.find(separator, 1) - 1);
    rest.remove_prefix(1 + group.size());
    const bool indian = group.size() == 2 && separator == ',' && !rest.empty();
    if (!AllDigits(group) || (group.size() != 3 && !indian)) return false;
  }
  return true;
}

struct Parts {
  std::string_view whole;
  std::string_view fraction;
};

std::optional<Parts> SplitAt(std::string_view digits, char mark) {
  const size_t at = std::min(digits.find(mark), digits.size());
  const Parts parts = {digits.substr(0, at), digits.substr(std::min(at + 1, digits.size()))};
  if ((parts.whole.empty() && parts.fraction.empty()) || !IsWholePart(parts.whole, mark) ||
      !AllDigits(parts.fraction)) {
    return std::nullopt;
  }
  return parts;
}

std::string_view MarkName(char mark) { return mark == '.' ? "point" : "comma"; }

}  // namespace

bool AllDigits(std::string_view text) { return std::all_of(text.begin(), text.end(), IsDigit); }

bool IsScientific(std::string_view text) {
  if (text.size() < 4 || !IsDigit(text.front()) || IsDigit(text[1])) return false;
  size_t at = 1;
  if (text[at] == '.' || text[at] == ',') {
    for (++at; at < text.size() && IsDigit(text[at]);) ++at;
  }
  const std::string_view power = text.substr(at);
  return power.size() > 2 && (power[0] == 'E' || power[0] == 'e') &&
         (power[1] == '+' || power[1] == '-') && AllDigits(power.substr(2));
}

Problem AmountReader::Read(std::string_view cell, size_t line, std::string_view& currency,
                           Amount& amount) {
  std::string_view text = cell;
  if (std::any_of(text.begin(), text.end(), [](char c) { return (c & 0x80) != 0; })) {
    // The last three are invisible direction marks, which surround amounts in Arabic and Hebrew.
    plain_ = absl::StrReplaceAll({text.data(), text.size()}, {{"\u00A0", " "},
                                                              {"\u202F", " "},
                                                              {"\u2009", " "},
                                                              {"’", "'"},
                                                              {"−", "-"},
                                                              {"\u200E", ""},
                                                              {"\u200F", ""},
                                                              {"\u061C", ""}});
    text = plain_;
  }
  // Either mark keeps a spreadsheet from reading the cell as a number or a formula.
  if (text.starts_with('\'') || text.starts_with('`')) text.remove_prefix(1);
  TrimSpaces(text);

  // The minus sign may come before or after the currency symbol, as in -$5 and $-5.
  bool negative = false;
  const auto take_sign = [&] {
    if (text.size() > 2 && text.front() == '(' && text.back() == ')') {
      text = text.substr(1, text.size() - 2);
      TrimSpaces(text);
      return negative = true;
    }
    if (text.starts_with('+')) return TakeFromEitherEnd(text, "+");
    return negative = TakeFromEitherEnd(text, "-");
  };
  if (!text.empty() && !(IsDigit(text.front()) && IsDigit(text.back()))) {
    const bool has_sign = take_sign();
    if (const std::string_view name = TakeCurrencyName(text); !name.empty()) {
      if (!currency.empty() && currency != name) {
        return fmt::format("{} is in {}, but an earlier amount of the same asset is in {}",
                           Cited(cell), name, currency);
      }
      currency = name;
      if (!has_sign) take_sign();
      if (negative && text.empty()) text = "0";  // Accounting formats show zero as $-.
    }
  }
  Problem problem = ReadDigits(text, cell, line, amount);
  if (negative) amount = -amount;
  return problem;
}

Problem AmountReader::ToUnits(std::string_view whole, std::string_view fraction,
                              std::string_view cell, Amount& amount) {
  had_decimals_ = !fraction.empty();
  const auto decimals = static_cast<size_t>(scale_);
  if (fraction.find_first_not_of('0', decimals) != std::string_view::npos) {
    return fmt::format("{} has {} decimal{}, but {} is {}", Cited(cell), fraction.size(),
                       fraction.size() == 1 ? "" : "s", scale_name_, scale_);
  }
  constexpr auto kTooMuch = uint64_t{kMaxAmount} + 1;
  uint64_t units = 0;
  const auto add = [&](char digit) {
    units = std::min(units * 10 + static_cast<uint64_t>(digit - '0'), kTooMuch);
  };
  for (const char c : whole) {
    if (IsDigit(c)) add(c);
  }
  for (size_t i = 0; i < decimals; ++i) add(i < fraction.size() ? fraction[i] : '0');
  if (units == kTooMuch) return Cited(cell) + " is more than 10^18 minor units";
  amount = static_cast<Amount>(units);
  return std::nullopt;
}

Problem AmountReader::ReadDigits(std::string_view digits, std::string_view cell, size_t line,
                                 Amount& amount) {
  const char likely = mark_ != 0 ? mark_ : '.';
  const char unlikely = likely == '.' ? ',' : '.';
  const std::optional<Parts> one = SplitAt(digits, likely);
  if (one && (mark_ != 0 || digits.find_first_of(".,") == std::string_view::npos)) {
    return ToUnits(one->whole, one->fraction, cell, amount);
  }
  const std::optional<Parts> other = SplitAt(digits, unlikely);
  if (!one && !other) {
    if (!IsScientific(digits)) return Cited(cell) + " is not a number";
    return Cited(cell) +
           " is in scientific notation, which may have lost digits; save the column as plain "
           "numbers";
  }
  if (mark_ != 0) {
    return fmt::format("{} needs a decimal {}, but going by {} the decimal mark is a {}",
                       Cited(cell), MarkName(unlikely), settled_by_, MarkName(mark_));
  }
  if (!one || !other) {
    mark_ = one ? likely : unlikely;
    settled_by_ = fmt::format("{} on line {}", Cited(cell), line);
    const Parts& parts = one ? *one : *other;
    return ToUnits(parts.whole, parts.fraction, cell, amount);
  }

  met_ambiguous_ = true;
  if (!one->fraction.empty()) {
    if (const Problem problem = ToUnits(one->whole, one->fraction, cell, amount)) {
      return *problem + "; if the point separates thousands, pass --decimal comma";
    }
    // This is how `export` writes amounts at a scale of 3, so it is not ambiguous.
    if (delimiter_ == ',' && scale_ >= std::ssize(one->fraction)) return std::nullopt;
  }
  return fmt::format(
      "{} is ambiguous: its {} may separate thousands or decimals, and no other amount settles "
      "it; pass --decimal point or --decimal comma",
      Cited(cell), MarkName(one->fraction.empty() ? ',' : '.'));
}

}  // namespace hotledger
