// Turns a file's bytes into rows of cells, with their line numbers.

#ifndef TOOLS_CSV_CSV_READER_H_
#define TOOLS_CSV_CSV_READER_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/format/validate.h"

struct csv_parser;

namespace hotledger {

// Reads all of `file`, or of standard input for "-", as UTF-8 without a byte order mark. An empty
// `encoding` is UTF-8.
absl::StatusOr<std::string> ReadText(const std::string& file, const std::string& encoding);

// Takes the first line off `text`, and returns it with its line ending.
std::string_view TakeLine(std::string_view& text);

// Skips empty rows, and spaces around a cell unless they are inside its quotes. It also removes
// what exporters add to make a spreadsheet keep a cell as text: ="..." around the cell, padding
// that includes a tab, or a backtick before every cell of a row.
class CsvReader {
 public:
  // `text` starts at `first_line` of its file.
  CsvReader(std::string_view text, char delimiter, size_t first_line);
  CsvReader(const CsvReader&) = delete;
  CsvReader& operator=(const CsvReader&) = delete;
  ~CsvReader();

  // Moves to the next row. Returns false at the end of the text, or when problem() is set.
  bool Next();
  const Problem& problem() const { return problem_; }

  size_t line() const { return row_line_; }  // Where the row starts.
  size_t bytes_left() const { return rest_.size(); }
  size_t size() const { return ends_.size(); }

  // Returns an empty cell for a column beyond the row's end.
  std::string_view operator[](size_t column) const {
    if (column >= size()) return {};
    const size_t start = column == 0 ? 0 : ends_[column - 1];
    return std::string_view(cells_).substr(start, ends_[column] - start);
  }

 private:
  bool ReadRow();
  bool Parse(std::string_view line);
  void DropBackticks();

  // libcsv's callbacks. `self` is this reader.
  static void OnCell(void* cell, size_t size, void* self);
  static void OnRowEnd(int end, void* self);

  std::unique_ptr<csv_parser> parser_;
  std::string_view rest_;
  size_t next_line_;
  size_t row_line_ = 0;
  bool row_ended_ = false;
  std::string cells_;
  std::vector<size_t> ends_;
  Problem problem_;
};

}  // namespace hotledger

#endif  // TOOLS_CSV_CSV_READER_H_
