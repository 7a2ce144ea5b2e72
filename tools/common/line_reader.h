#ifndef TOOLS_COMMON_LINE_READER_H_
#define TOOLS_COMMON_LINE_READER_H_

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "engine/format/validate.h"

namespace hotledger {

// Returns the offset of the first LF or CR in `text`, or else its size. A line ends with either, or
// with CRLF.
inline size_t LineLength(std::string_view text) {
  const auto ends = [](char c) { return c == '\n' || c == '\r'; };
  return static_cast<size_t>(std::find_if(text.begin(), text.end(), ends) - text.begin());
}

// Splits text that arrives in pieces into lines, in bounded memory. Blank lines are skipped, and a
// byte order mark, and white space at either end, are dropped.
class LineReader {
 public:
  // A line over `max_bytes` is truncated, but stays over `max_bytes` so that the caller can tell.
  explicit LineReader(size_t max_bytes) : max_bytes_(max_bytes) {}

  // The number of the line being visited, counted from 1.
  size_t number() const { return number_; }

  // Calls `visit` with each line that `piece` completes. An empty piece is the end of the text.
  template <class Visit>
  void Feed(std::string_view piece, Visit visit) {
    if (piece.empty()) piece = "\n";
    for (size_t end = 0; (end = LineLength(piece)) < piece.size(); piece.remove_prefix(end + 1)) {
      const bool after_cr = std::exchange(after_cr_, piece[end] == '\r');
      if (after_cr && piece.front() == '\n' && unfinished_.empty()) continue;
      ++number_;
      const std::string_view line =
          unfinished_.empty() ? piece.substr(0, end) : Keep(piece.substr(0, end));
      const absl::string_view text = absl::StripAsciiWhitespace(
          absl::StripPrefix({line.data(), line.size()}, kByteOrderMark.data()));
      if (line.size() > max_bytes_) {
        visit(line);
      } else if (!text.empty()) {
        visit(std::string_view(text.data(), text.size()));
      }
      unfinished_.clear();
    }
    Keep(piece);
  }

 private:
  std::string_view Keep(std::string_view piece) {
    return unfinished_ += piece.substr(0, max_bytes_ + 1 - unfinished_.size());
  }

  size_t max_bytes_;
  size_t number_ = 0;
  bool after_cr_ = false;
  std::string unfinished_;
};

}  // namespace hotledger

#endif  // TOOLS_COMMON_LINE_READER_H_
