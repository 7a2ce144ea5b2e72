// Reads amounts as people write them into whole minor units. Nothing here is floating point.

#ifndef TOOLS_CSV_DECIMAL_H_
#define TOOLS_CSV_DECIMAL_H_

#include <string>
#include <string_view>

#include "engine/format/validate.h"
#include "tools/common/scaled_text.h"

namespace hotledger {

// Whether `text` is like 1.2E+11, which is how a spreadsheet saves a long number that it rounded.
bool IsScientific(std::string_view text);

bool AllDigits(std::string_view text);

// Reads the amounts of one file. Whether `1,500` is one and a half or fifteen hundred is settled by
// the first amount that can be read in only one way, and all others must then agree with that one.
class AmountReader {
 public:
  // `mark` is the decimal mark, or 0 to infer it from the amounts.
  AmountReader(int scale, char mark, char delimiter)
      : scale_(scale), mark_(mark), delimiter_(delimiter) {}

  // For the amounts from now on. Messages call the scale `name`, which must be a constant.
  void SetScale(int scale, std::string_view name) {
    scale_ = scale;
    scale_name_ = name;
  }

  // Whether the amount that was read last had digits after a decimal mark.
  bool had_decimals() const { return had_decimals_; }

  // `currency` is the symbol or code, if any, that earlier amounts of the same asset had.
  Problem Read(std::string_view cell, size_t line, std::string_view& currency, Amount& amount);

  // Returns true once, if the decimal mark was settled only after amounts that depended on it.
  bool TakeNeedToReread() { return mark_ != 0 && std::exchange(met_ambiguous_, false); }

 private:
  Problem ReadDigits(std::string_view digits, std::string_view cell, size_t line, Amount& amount);
  Problem ToUnits(std::string_view whole, std::string_view fraction, std::string_view cell,
                  Amount& amount);

  int scale_;
  std::string_view scale_name_ = "--scale";
  bool had_decimals_ = false;
  char mark_;
  char delimiter_;
  std::string settled_by_ = "--decimal";
  bool met_ambiguous_ = false;
  std::string plain_;
};

}  // namespace hotledger

#endif  // TOOLS_CSV_DECIMAL_H_
