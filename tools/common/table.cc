#include "tools/common/table.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "engine/format/validate.h"

namespace hotledger {
namespace {

// Returns the width of `text` in terminal columns, as fmt counts it when it pads.
size_t WidthOf(const std::string& text) {
  const size_t padded = 2 * text.size() + 1;
  return padded - (fmt::formatted_size("{:{}}", text, padded) - text.size());
}

}  // namespace

std::string Inert(std::string_view text) {
  return IsPrintable(text) ? std::string(text) : fmt::format("{:?}", text);
}

void TextTable::AddRow(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = Inert(cell);
  rows_.push_back(std::move(cells));
}

std::string TextTable::Text() const {
  if (rows_.empty()) return "";
  std::vector<std::string> lines(rows_.size() + 1);
  for (size_t column = 0; column < titles_.size(); ++column) {
    size_t width = 0;
    for (const auto& row : rows_) width = std::max(width, WidthOf(row[column]));
    if (width == 0) continue;
    const bool right = titles_[column].starts_with('>');
    const std::string title = titles_[column].substr(right ? 1 : 0);
    width = std::max(width, title.size());
    for (size_t line = 0; line < lines.size(); ++line) {
      const std::string& cell = line == 0 ? title : rows_[line - 1][column];
      lines[line] +=
          right ? fmt::format("{:>{}}  ", cell, width) : fmt::format("{:{}}  ", cell, width);
    }
  }
  std::string text;
  for (std::string& line : lines) {
    absl::StripTrailingAsciiWhitespace(&line);
    text += line + '\n';
  }
  return text;
}

}  // namespace hotledger
