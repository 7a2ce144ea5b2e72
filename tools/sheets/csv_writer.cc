#include "tools/sheets/csv_writer.h"

#include <csv.h>

#include <algorithm>
#include <array>

#include "tools/sheets/decimal.h"
#include "tools/where.h"

namespace hotledger {
namespace {

// Also true of such a text behind apostrophes, so that a guard can be told from them. A name that
// looks like a spreadsheet's rounding is guarded too, or it would be refused as one.
bool NeedsGuard(std::string_view text) {
  constexpr std::array<std::string_view, 8> kFormulaStarts = {"=",  "+",  "-",  "@",
                                                              "＝", "＋", "－", "＠"};
  if (text.empty() || (text.front() >= 'A' && text.front() <= 'z')) return false;
  text.remove_prefix(std::min(text.find_first_not_of("' \t\r\n"), text.size()));
  return IsScientific(text) ||
         std::any_of(kFormulaStarts.begin(), kFormulaStarts.end(),
                     [&](std::string_view start) { return text.starts_with(start); });
}

// Readers drop bare padding, and a spreadsheet may split at any usual delimiter.
bool NeedsQuotes(std::string_view text) {
  return text.starts_with(' ') || text.ends_with(' ') ||
         std::any_of(text.begin(), text.end(), [](char c) {
           return c == ',' || c == ';' || c == '"' || static_cast<unsigned char>(c) < ' ';
         });
}

}  // namespace

std::string_view WithoutGuard(std::string_view cell) {
  return cell.starts_with('\'') && NeedsGuard(cell) ? cell.substr(1) : cell;
}

CsvWriter& CsvWriter::Words(std::string_view text) {
  std::string guarded;
  if (NeedsGuard(text)) text = guarded.append("'").append(text);
  if (NeedsQuotes(text)) {
    const size_t start = text_.size();
    const size_t room = 2 * text.size() + 2;
    text_.resize(start + room);
    text_.resize(start + csv_write(&text_[start], room, text.data(), text.size()));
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
