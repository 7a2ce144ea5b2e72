// The symbols and codes that name a currency beside an amount.

#ifndef TOOLS_CSV_CURRENCY_H_
#define TOOLS_CSV_CURRENCY_H_

#include <cstdint>
#include <string_view>

namespace hotledger {

struct CurrencySymbol {
  enum Kind : uint8_t {
    kSign,          // It ends in a Unicode currency sign, as ₦ and US$ do.
    kCode,          // From ISO 4217, such as NGN.
    kAbbreviation,  // Any other that some locale uses, such as kr or zł.
  };

  std::string_view text;
  Kind kind;
};

// Takes the longest symbol off the start of `amount` or, failing that, off its end. Returns null if
// there is none. The result lives as long as the program.
const CurrencySymbol* TakeCurrency(std::string_view& amount);

bool IsCurrencyCode(std::string_view text);

}  // namespace hotledger

#endif  // TOOLS_CSV_CURRENCY_H_
