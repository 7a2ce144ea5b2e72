#ifndef TOOLS_CSV_CSV_WRITER_H_
#define TOOLS_CSV_CSV_WRITER_H_

#include <string>
#include <string_view>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"

namespace hotledger {

// CsvWriter puts an apostrophe, called a guard, before text that a spreadsheet would run as a
// formula. This removes the guards from a name, and the apostrophe that marks digits as text, as in
// '007. Other apostrophes stay. The result may point into `plain`.
std::string_view WithoutGuards(std::string_view cell, std::string& plain);

// Writes CSV to standard output.
class CsvWriter {
 public:
  explicit CsvWriter(std::string_view header) : text_(header) { text_ += '\n'; }

  // Sets how many decimals Money writes from now on.
  CsvWriter& Scale(int scale) {
    scale_ = scale;
    return *this;
  }

  CsvWriter& Words(std::string_view text);
  CsvWriter& Money(absl::int128 minor_units);
  CsvWriter& Count(int64_t number);

  absl::Status EndRow();
  absl::Status Flush();

 private:
  std::string text_;
  std::string guarded_;
  int scale_ = 0;
};

}  // namespace hotledger

#endif  // TOOLS_CSV_CSV_WRITER_H_
