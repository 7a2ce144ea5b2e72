#include "tools/csv/csv_writer.h"

#include <csv.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "engine/format/schema.h"
#include "tools/common/location.h"
#include "tools/common/scaled_text.h"
#include "tools/csv/decimal.h"

namespace hotledger {
namespace {

// Whether `text` must be written with an apostrophe before it. That is so for a formula, and for a
// name that the reader would otherwise refuse (1.2E+11) or change ('007 and `007). It is also so
// for any of these after apostrophes of its own, so that the reader can always remove exactly one.
bool NeedsGuard(std::string_view text) {
  constexpr std::array<std::string_view, 9> kFormulaStarts = {"=",  "+",  "-",  "@", "＝",
                                                              "＋", "－", "＠", "`"};
  if (text.empty() || absl::ascii_isalpha(static_cast<unsigned char>(text.front()))) return false;
  const size_t apostrophes = std::min(text.find_first_not_of('\''), text.size());
  if (apostrophes > 0 && apostrophes < text.size() && AllDigits(text.substr(apostrophes)))
    return true;
  text.remove_prefix(std::min(text.find_first_not_of("'\" \t\r\n"), text.size()));
  return IsScientific(text) ||
         std::any_of(kFormulaStarts.begin(), kFormulaStarts.end(),
                     [&](std::string_view start) { return text.starts_with(start); });
}

// Readers drop spaces outside quotes, and a spreadsheet may split at any common delimiter.
bool NeedsQuotes(std::string_view text) {
  return text.starts_with(' ') || text.ends_with(' ') ||
         std::any_of(text.begin(), text.end(), [](char c) {
           return c == ',' || c == ';' || c == '"' || static_cast<unsigned char>(c) < ' ';
         });
}

// A spreadsheet that expects another delimiter ignores our quotes, so it may start a cell after any
// semicolon or control character. Removes the text up to the next such place, and returns it.
std::string_view TakePiece(std::string_view& text) {
  const auto* const end = std::find_if(text.begin(), text.end(), [](char c) {
    return c == ';' || static_cast<unsigned char>(c) < ' ';
  });
  const std::string_view piece(text.begin(), end == text.end() ? end : end + 1);
  text.remove_prefix(piece.size());
  return piece;
}

}  // namespace

std::string_view WithoutGuards(std::string_view cell, std::string& plain) {
  if (std::ssize(cell) > 2 * kMaxNameBytes || cell.find('\'') == std::string_view::npos)
    return cell;
  for (plain.clear(); !cell.empty(); plain += TakePiece(cell)) {
    if (cell.starts_with('\'') && NeedsGuard(cell)) cell.remove_prefix(1);
  }
  return plain;
}

CsvWriter& CsvWriter::Words(std::string_view text) {
  for (guarded_.clear(); !text.empty(); guarded_ += TakePiece(text)) {
    if (NeedsGuard(text)) guarded_ += '\'';
  }
  text = guarded_;
  if (NeedsQuotes(text)) {
    const size_t start = text_.size();
    const size_t most = 2 * text.size() + 2;
    text_.resize(start + most);
    text_.resize(start + csv_write(&text_[start], most, text.data(), text.size()));
  } else {
    text_ += text;
  }
  text_ += ',';
  return *this;
}

CsvWriter& CsvWriter::Money(absl::int128 minor_units) {
  AppendDecimal(text_, minor_units, scale_);
  text_ += ',';
  return *this;
}

CsvWriter& CsvWriter::Count(int64_t number) {
  AppendDecimal(text_, number, 0);
  text_ += ',';
  return *this;
}

absl::Status CsvWriter::EndRow() {
  constexpr size_t kBufferBytes = size_t{256} << 10;
  text_.back() = '\n';
  return text_.size() < kBufferBytes ? absl::OkStatus() : Flush();
}

absl::Status CsvWriter::Flush() {
  absl::Status status = Print(text_);
  text_.clear();
  return status;
}

}  // namespace hotledger
