// From a file's bytes to rows of cells, with their line numbers.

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

// All of `file`, or of standard input for "-", as UTF-8 without a byte order mark. An empty
// `encoding` is UTF-8.
absl::StatusOr<std::string> ReadText(const std::string& file, const std::string& encoding);

// Takes the first line off `text`, and returns it with its end.
std::string_view TakeLine(std::string_view& text);

// Padding is dropped unless it is inside quotes, and so are rows with nothing in them.
class CsvReader {
 public:
  // `text` starts at `first_line` of its file.
  CsvReader(std::string_view text, char delimiter, size_t first_line);
  CsvReader(const CsvReader&) = delete;
  CsvReader& operator=(const CsvReader&) = delete;
  ~CsvReader();

  // False at the end, or at a problem.
  bool Next();
  const Problem& problem() const { return problem_; }

  size_t line() const { return row_line_; }  // Where the row starts.
  size_t bytes_left() const { return rest_.size(); }
  size_t size() const { return ends_.size(); }

  // Empty beyond the row's end.
  std::string_view operator[](size_t column) const {
    if (column >= size()) return {};
    const size_t start = column == 0 ? 0 : ends_[column - 1];
    return std::string_view(cells_).substr(start, ends_[column] - start);
  }

 private:
  bool ReadRow();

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
