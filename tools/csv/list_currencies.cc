// Writes the table that currency.cc includes, from ICU's data. It runs during the build, so the
// hotledger program neither loads ICU nor needs it installed.

#include <unicode/uchar.h>
#include <unicode/ucurr.h>
#include <unicode/uloc.h>
#include <unicode/uniset.h>
#include <unicode/unistr.h>

#include <fstream>
#include <iostream>
#include <map>
#include <string>
#include <vector>

namespace {

// From a symbol in UTF-8 to the name of its CurrencySymbol::Kind.
using Symbols = std::map<std::string, std::string>;

// Normalizes a symbol as AmountReader does a cell, and drops a final point. The first kind that a
// symbol is added with stays.
void Add(const icu::UnicodeString& written, const char* kind, Symbols& symbols) {
  icu::UnicodeString symbol;
  for (int32_t i = 0; i < written.length(); i = written.moveIndex32(i, 1)) {
    const UChar32 c = written.char32At(i);
    if (u_charType(c) != U_FORMAT_CHAR) symbol.append(u_isUWhiteSpace(c) != 0 ? ' ' : c);
  }
  if (symbol.endsWith(u".", 1) != 0) symbol.truncate(symbol.length() - 1);
  if (symbol.isEmpty() != 0) return;
  if (u_charType(symbol.char32At(symbol.length() - 1)) == U_CURRENCY_SYMBOL) kind = "kSign";
  std::string text;
  symbols.emplace(symbol.toUTF8String(text), kind);
}

Symbols ListSymbols(UErrorCode& error) {
  Symbols symbols;
  const icu::UnicodeSet signs(u"[:Sc:]", error);
  for (int32_t i = 0; i < signs.size(); ++i) Add(signs.charAt(i), "kSign", symbols);

  std::vector<icu::UnicodeString> codes;
  const icu::LocalUEnumerationPointer all(ucurr_openISOCurrencies(UCURR_ALL, &error));
  while (const char* code = uenum_next(all.getAlias(), nullptr, &error)) {
    Add(codes.emplace_back(code), "kCode", symbols);
  }
  for (int32_t i = 0; i < uloc_countAvailable(); ++i) {
    for (icu::UnicodeString& code : codes) {
      for (const UCurrNameStyle style : {UCURR_SYMBOL_NAME, UCURR_NARROW_SYMBOL_NAME}) {
        int32_t length = 0;
        const UChar* symbol = ucurr_getName(code.getTerminatedBuffer(), uloc_getAvailable(i), style,
                                            nullptr, &length, &error);
        Add({symbol, length}, "kAbbreviation", symbols);
      }
    }
  }
  // These are common beside amounts, but ICU lists them as names or not at all.
  for (const char16_t* word : {u"円", u"원", u"RMB"}) Add(word, "kAbbreviation", symbols);
  return symbols;
}

}  // namespace

int main(int argc, char** argv) {
  UErrorCode error = U_ZERO_ERROR;
  const Symbols symbols = ListSymbols(error);
  if (argc != 2 || U_FAILURE(error) != 0) {
    std::cerr << "usage: list-currencies OUTPUT (ICU says " << u_errorName(error) << ")\n";
    return 1;
  }
  std::ofstream output(argv[1]);
  for (const auto& [symbol, kind] : symbols) {
    output << "{R\"_(" << symbol << ")_\", CurrencySymbol::" << kind << "},\n";
  }
  return output.flush() ? 0 : 1;
}
