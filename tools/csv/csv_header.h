// Finds the header of a CSV file, and reads the names in the rows below it.

#ifndef TOOLS_CSV_CSV_HEADER_H_
#define TOOLS_CSV_CSV_HEADER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/csv/csv_reader.h"

namespace hotledger {

// A column to look for.
struct WantedColumn {
  std::string_view name;                 // Its flag is --NAME-column.
  std::vector<std::string_view> titles;  // Any of these will do.
  bool required = false;
};

struct Header {
  static constexpr size_t kNoColumn = SIZE_MAX;

  bool Has(size_t column) const { return places[column] != kNoColumn; }

  std::string_view text{};  // From the header to the end of the file.
  size_t line = 0;
  char delimiter = ',';
  size_t width = 0;
  std::vector<size_t> places{};  // Where each wanted column is in a row.
  std::string repeated{};
  std::vector<std::string> ignored{};
};

// The header is the first row that names the required columns, which also reveals the delimiter.
// Lines above it are taken for a title, and skipped. In a title, case doesn't matter, and a space
// or a dash is the same as an underscore. Fails with kNotFound if a required column is missing.
absl::StatusOr<Header> FindHeader(const std::string& path, std::string_view text,
                                  const std::vector<WantedColumn>& columns);

// In lower case, and without the spaces around it.
std::string Folded(std::string_view cell);

// An amount with a bare comma in it shifts the cells after it, so a row may be longer than the
// header only by empty cells, and only if all rows are.
class WidthCheck {
 public:
  explicit WidthCheck(const Header& header) : header_(header) {}

  Problem Check(const CsvReader& row);
  bool met_short_row() const { return met_short_row_; }

 private:
  const Header& header_;
  size_t first_width_ = 0;
  bool met_short_row_ = false;
};

// Sets `name` from the cell of an account, an asset or a key. `name` may point into `plain`.
Problem ReadName(std::string_view cell, std::string& plain, std::string_view& name);

// Whether `name` is, or starts or ends with, a word that labels a totals row.
bool NamesASum(std::string_view name);
bool MentionsASum(std::string_view name);

}  // namespace hotledger

#endif  // TOOLS_CSV_CSV_HEADER_H_
