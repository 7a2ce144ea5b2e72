#ifndef TOOLS_SHEETS_CSV_WRITER_H_
#define TOOLS_SHEETS_CSV_WRITER_H_

#include <string>
#include <string_view>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"

namespace hotledger {

// A text that a spreadsheet would run as a formula is written with an apostrophe before it. This
// takes that apostrophe off again, and no other.
std::string_view WithoutGuard(std::string_view cell);

// Writes CSV to standard output.
class CsvWriter {
 public:
  CsvWriter(std::string_view header, int scale) : text_(header), scale_(scale) { text_ += '\n'; }

  CsvWriter& Words(std::string_view text);
  CsvWriter& Money(absl::int128 minor_units);
  CsvWriter& Count(int64_t number);

  absl::Status EndRow();
  absl::Status Flush();

 private:
  std::string text_;
  int scale_;
};

}  // namespace hotledger

#endif  // TOOLS_SHEETS_CSV_WRITER_H_
