#include "tools/csv/currency.h"

#include <algorithm>
#include <array>
#include <cstddef>

namespace hotledger {
namespace {

// Written by list_currencies.cc, in byte order.
constexpr auto kCurrencySymbols = std::to_array<CurrencySymbol>({
#include "currency_symbols.inc"
});

constexpr size_t kLongestSymbolBytes =
    std::ranges::max(kCurrencySymbols, {}, [](const CurrencySymbol& symbol) {
      return symbol.text.size();
    }).text.size();

// Bank statements also use these to mark a debit (S is the German Soll), so skipping one as a
// currency symbol could lose an amount's sign.
constexpr auto kDebitMarks = std::to_array<std::string_view>({"D", "Db", "S"});

// After a number, these change its size: 50¢ is half a dollar, and 5rb is 5,000 rupiah. So do
// single letters, as in 5K and 50p.
constexpr auto kSizeSuffixes = std::to_array<std::string_view>({"¢", "￠", "₥", "₰", "rb"});

const CurrencySymbol* FindSymbol(std::string_view text) {
  const auto* const found =
      std::ranges::lower_bound(kCurrencySymbols, text, {}, &CurrencySymbol::text);
  return found != kCurrencySymbols.end() && found->text == text &&
                 std::ranges::count(kDebitMarks, text) == 0
             ? found
             : nullptr;
}

bool IsOneLetter(const CurrencySymbol& symbol) {
  return symbol.kind == CurrencySymbol::kAbbreviation && symbol.text.size() == 1;
}

const CurrencySymbol* TakeLeadingSymbol(std::string_view& amount) {
  const size_t first_digit = amount.find_first_of("0123456789");
  for (size_t size = std::min({first_digit, amount.size(), kLongestSymbolBytes}); size > 0;
       --size) {
    const CurrencySymbol* const symbol = FindSymbol(amount.substr(0, size));
    if (symbol == nullptr) continue;
    if (symbol->kind != CurrencySymbol::kSign && amount.substr(size).starts_with('.')) {
      // The point of Rs.500 ends the abbreviation, but USD.50 and R.50 could be read either way.
      if (symbol->kind == CurrencySymbol::kCode || IsOneLetter(*symbol)) return nullptr;
      ++size;
    }
    amount.remove_prefix(size);
    return symbol;
  }
  return nullptr;
}

const CurrencySymbol* TakeTrailingSymbol(std::string_view& amount) {
  const std::string_view text = amount.substr(0, amount.size() - (amount.ends_with('.') ? 1 : 0));
  for (size_t size = std::min(text.size(), kLongestSymbolBytes); size > 0; --size) {
    const CurrencySymbol* const symbol = FindSymbol(text.substr(text.size() - size));
    if (symbol == nullptr) continue;
    if (IsOneLetter(*symbol) || std::ranges::count(kSizeSuffixes, symbol->text) > 0) break;
    amount = text.substr(0, text.size() - size);
    return symbol;
  }
  return nullptr;
}

}  // namespace

const CurrencySymbol* TakeCurrency(std::string_view& amount) {
  const CurrencySymbol* const leading = TakeLeadingSymbol(amount);
  return leading != nullptr ? leading : TakeTrailingSymbol(amount);
}

bool IsCurrencyCode(std::string_view text) {
  const CurrencySymbol* const symbol = FindSymbol(text);
  return symbol != nullptr && symbol->kind == CurrencySymbol::kCode;
}

}  // namespace hotledger
