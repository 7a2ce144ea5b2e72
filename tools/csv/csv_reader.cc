#include "tools/csv/csv_reader.h"

#include <csv.h>
#include <fmt/core.h>
#include <iconv.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "engine/base/check.h"
#include "engine/base/huge_array.h"
#include "tools/common/line_reader.h"
#include "tools/csv/line_problems.h"

namespace hotledger {
namespace {

constexpr size_t kMaxFileBytes = size_t{4} << 30;
constexpr size_t kMaxRowBytes = size_t{1} << 20;

absl::StatusOr<std::string> ReadBytes(const std::string& file) {
  const auto failure = [&](std::string_view why) {
    return absl::InvalidArgumentError(fmt::format("can't read {}: {}", file, why));
  };
  if (file.find("://") != std::string::npos || file.find("password=") != std::string::npos) {
    // The message doesn't repeat the argument, which may contain a password.
    return absl::InvalidArgumentError(
        "expected a file, but got a URL; a mirror's follows --mirror");
  }
  const std::unique_ptr<FILE, int (*)(FILE*)> opened(
      file == "-" ? nullptr : std::fopen(file.c_str(), "rbe"), std::fclose);
  FILE* const input = file == "-" ? stdin : opened.get();
  struct stat facts {};
  if (input == nullptr || fstat(fileno(input), &facts) != 0) {
    return failure(std::generic_category().message(errno));
  }
  std::string bytes;
  std::array<char, 65'536> piece{};
  for (auto size = static_cast<size_t>(facts.st_size); size < kMaxFileBytes;) {
    bytes.reserve(size);
    const size_t more = std::fread(piece.data(), 1, piece.size(), input);
    if (std::ferror(input) != 0) return failure(std::generic_category().message(errno));
    if (more == 0) return bytes;
    size = bytes.append(piece.data(), more).size();
  }
  return failure("it has 4 GiB or more; split it");
}

absl::Status NotIn(std::string_view encoding, const std::string& file, std::string_view before) {
  size_t line = 1;
  while (!before.empty()) {
    const std::string_view one = TakeLine(before);
    if (LineLength(one) < one.size()) ++line;
  }
  return absl::InvalidArgumentError(
      fmt::format("{} line {}: this is not {} text; save it as CSV in UTF-8, or name its encoding, "
                  "as with --encoding GBK, UTF-16 or WINDOWS-1252",
                  file, line, encoding));
}

absl::StatusOr<std::string> ToUtf8(std::string& bytes, const std::string& encoding,
                                   const std::string& file) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(opened) == -1) {
    return absl::InvalidArgumentError(
        fmt::format("--encoding {} is unknown; `iconv --list` has the names", Cited(encoding)));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  const HugeArray<char> text(4 * bytes.size() + 4);
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  if (iconv(opened, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) ||
      iconv(opened, nullptr, nullptr, &out, &out_left) == static_cast<size_t>(-1)) {
    return NotIn(encoding, file, {text.data(), out});
  }
  return std::string(text.data(), out);
}

// A name can't contain a tab, so a tab at either end shows that the spaces around it are padding.
std::string_view WithoutTabPadding(std::string_view cell) {
  const size_t start = cell.find_first_not_of(" \t");
  if (start == std::string_view::npos) return cell.find('\t') == std::string_view::npos ? cell : "";
  const size_t end = cell.find_last_not_of(" \t") + 1;
  const bool padded = cell.substr(0, start).find('\t') != std::string_view::npos ||
                      cell.find('\t', end) != std::string_view::npos;
  return padded ? cell.substr(start, end - start) : cell;
}

// Returns the value of a formula that is a single string literal, such as ="007".
std::optional<std::string> TextOfFormula(std::string_view cell) {
  if (cell.size() < 3 || !cell.starts_with("=\"") || !cell.ends_with('"')) return std::nullopt;
  std::string text(cell.substr(2, cell.size() - 3));
  const auto quotes = std::count(text.begin(), text.end(), '"');
  if (2 * absl::StrReplaceAll({{"\"\"", "\""}}, &text) != quotes) return std::nullopt;
  return text;
}

}  // namespace

absl::StatusOr<std::string> ReadText(const std::string& file, const std::string& encoding) {
  ASSIGN_OR_RETURN(std::string text, ReadBytes(file));
  const std::string_view as_utf8 = Abridged(text, text.size());
  if (!encoding.empty()) {
    // A file that was saved again as UTF-8, but is read with its old --encoding, would yield
    // different account names, and the import would credit those too.
    const bool also_utf8 = as_utf8.size() == text.size() &&
                           !std::all_of(text.begin(), text.end(), absl::ascii_isascii);
    absl::StatusOr<std::string> converted = ToUtf8(text, encoding, file);
    if (also_utf8 && converted.value_or("") != text) {
      return absl::InvalidArgumentError(
          fmt::format("{} reads as UTF-8, so leave out --encoding; if it is {} all the same, "
                      "convert it with iconv first",
                      file, Cited(encoding)));
    }
    ASSIGN_OR_RETURN(text, std::move(converted));
  } else if (as_utf8.size() < text.size()) {
    return NotIn("UTF-8", file, as_utf8);
  }
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

std::string_view TakeLine(std::string_view& text) {
  const size_t length = LineLength(text);
  const std::string_view line =
      text.substr(0, length + (text.substr(length).starts_with("\r\n") ? 2 : 1));
  text.remove_prefix(line.size());
  return line;
}

CsvReader::CsvReader(std::string_view text, char delimiter, size_t first_line)
    : parser_(std::make_unique<csv_parser>()), rest_(text), next_line_(first_line) {
  // Without strict mode, a stray quote would silently swallow all rows up to the next quote.
  INVARIANT(csv_init(parser_.get(), CSV_STRICT | CSV_STRICT_FINI) == 0);
  csv_set_delim(parser_.get(), static_cast<unsigned char>(delimiter));
  csv_set_blk_size(parser_.get(), kMaxRowBytes / 16);
}

CsvReader::~CsvReader() { csv_free(parser_.get()); }

bool CsvReader::Next() {
  while (!rest_.empty() && ReadRow()) {
    if (cells_.starts_with('`')) DropBackticks();
    if (cells_.find_first_not_of(" \t") != std::string::npos) return true;
  }
  return false;
}

// A single backtick may be part of a name, so it takes two or more cells that all start with one.
void CsvReader::DropBackticks() {
  size_t marked = 0;
  for (size_t column = 0; column < size(); ++column) {
    const std::string_view cell = (*this)[column];
    if (cell.empty()) continue;
    if (!cell.starts_with('`')) return;
    ++marked;
  }
  if (marked < 2) return;
  const std::string cells = std::exchange(cells_, {});
  size_t start = 0;
  for (size_t& end : ends_) {
    if (end > start) cells_.append(cells, start + 1, end - start - 1);
    start = std::exchange(end, cells_.size());
  }
}

void CsvReader::OnCell(void* cell, size_t size, void* self) {
  auto& reader = *static_cast<CsvReader*>(self);
  const std::string_view text = WithoutTabPadding({static_cast<char*>(cell), size});
  const std::optional<std::string> value = TextOfFormula(text);
  reader.ends_.push_back(reader.cells_.append(value ? *value : text).size());
}

void CsvReader::OnRowEnd(int /*end*/, void* self) {
  static_cast<CsvReader*>(self)->row_ended_ = true;
}

// Some exporters write ="007" without quoting the cell, which is not valid CSV. Skipping the =
// makes it an ordinary quoted cell.
bool CsvReader::Parse(std::string_view line) {
  while (true) {
    const size_t size = std::min(line.find("=\""), line.size());
    if (csv_parse(parser_.get(), line.data(), size, OnCell, OnRowEnd, this) < size) return false;
    if (size == line.size()) return true;
    const bool starts_cell = parser_->entry_pos == 0 && parser_->quoted == 0;
    if (!starts_cell && csv_parse(parser_.get(), "=", 1, OnCell, OnRowEnd, this) < 1) return false;
    line.remove_prefix(size + 1);
  }
}

// libcsv doesn't count lines, so it is given one line at a time.
bool CsvReader::ReadRow() {
  cells_.clear();
  ends_.clear();
  row_ended_ = false;
  for (size_t bytes = 0; !row_ended_ && !problem_;) {
    if (rest_.empty()) {
      if (csv_fini(parser_.get(), OnCell, OnRowEnd, this) == 0) break;
      problem_ = "a quote opens here and is never closed";
      break;
    }
    const std::string_view line = TakeLine(rest_);
    if (bytes == 0) row_line_ = next_line_;
    ++next_line_;
    bytes += line.size();
    if (bytes > kMaxRowBytes) {
      problem_ = "the row is longer than 1 MiB, or a quote in it is never closed";
    } else if (!Parse(line)) {
      problem_ =
          "a quote is out of place or never closed; a cell that holds one must be in quotes, with "
          "that one doubled";
    } else if (parser_->quoted == 0 && ends_.empty() && LineLength(line) < line.size()) {
      break;  // A blank line.
    }
  }
  return !problem_;
}

}  // namespace hotledger
