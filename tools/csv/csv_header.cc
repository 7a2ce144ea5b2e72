#include "tools/csv/csv_header.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "tools/csv/csv_writer.h"
#include "tools/csv/decimal.h"
#include "tools/csv/line_problems.h"

namespace hotledger {
namespace {

constexpr size_t kMostTitleLines = 100;

// Words that label a totals row. Importing that row as an account would double the money.
constexpr auto kSumWords = std::to_array<std::string_view>(
    {"total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt", "gesamtergebnis",
     "合计", "总计", "合計", "總計", "小计"});

std::string FoldedTitle(std::string_view title) {
  return absl::StrReplaceAll(Folded(title), {{" ", "_"}, {"-", "_"}});
}

Header ReadHeader(const std::vector<WantedColumn>& columns, std::string_view text, size_t line,
                  char delimiter) {
  Header header{.text = text, .line = line, .delimiter = delimiter};
  header.places.assign(columns.size(), Header::kNoColumn);
  CsvReader row(text, delimiter, line);
  if (!row.Next() || row.line() != line) return header;
  header.width = row.size();
  for (size_t place = 0; place < row.size(); ++place) {
    const auto is_here = [title = FoldedTitle(row[place])](std::string_view wanted) {
      return FoldedTitle(wanted) == title;
    };
    const auto found = std::find_if(columns.begin(), columns.end(), [&](const WantedColumn& one) {
      return std::any_of(one.titles.begin(), one.titles.end(), is_here);
    });
    if (found == columns.end()) {
      constexpr size_t kMostNamed = 12;
      if (!row[place].empty() && header.ignored.size() < kMostNamed) {
        header.ignored.push_back(Cited(row[place]));
      }
    } else if (const size_t earlier = std::exchange(
                   header.places[static_cast<size_t>(found - columns.begin())], place);
               earlier != Header::kNoColumn) {
      header.repeated =
          is_here(row[earlier])
              ? "two columns are called " + Cited(Folded(row[place]))
              : fmt::format("either {} or {} could be the {}; choose with --{}-column",
                            Cited(row[earlier]), Cited(row[place]), found->name, found->name);
    }
  }
  return header;
}

}  // namespace

std::string Folded(std::string_view cell) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(
      absl::StrReplaceAll({cell.data(), cell.size()}, {{"\u00A0", " "}, {"\u3000", " "}})));
}

absl::StatusOr<Header> FindHeader(const std::string& path, std::string_view text,
                                  const std::vector<WantedColumn>& columns) {
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) {
    return absl::InvalidArgumentError(path + " is empty");
  }
  const auto missing_from = [&](const Header& header) {
    std::vector<const WantedColumn*> missing;
    for (size_t column = 0; column < columns.size(); ++column) {
      if (columns[column].required && !header.Has(column)) missing.push_back(&columns[column]);
    }
    return missing;
  };
  const auto rank = [&](const Header& header) {
    return std::pair(-std::ssize(missing_from(header)), header.width);
  };
  Header best{.line = 1, .places = std::vector(columns.size(), Header::kNoColumn)};
  for (size_t line = 1; line <= kMostTitleLines && !text.empty() && rank(best).first < 0; ++line) {
    for (const char delimiter : {',', ';', '\t', '|'}) {
      Header header = ReadHeader(columns, text, line, delimiter);
      if (rank(header) > rank(best)) best = std::move(header);
    }
    TakeLine(text);
  }
  if (const std::vector<const WantedColumn*> missing = missing_from(best); !missing.empty()) {
    return absl::NotFoundError(fmt::format(
        "{} line {}: no column is called {}{}{}; add a header, or name the column with --{}-column",
        path, best.line, Cited(missing[0]->titles[0]), best.ignored.empty() ? "" : " among ",
        fmt::join(best.ignored, ", "),
        absl::StrReplaceAll(std::string(missing[0]->name), {{"_", "-"}})));
  }
  if (best.repeated.empty()) return best;
  return absl::InvalidArgumentError(fmt::format("{} line {}: {}", path, best.line, best.repeated));
}

Problem WidthCheck::Check(const CsvReader& row) {
  if (first_width_ == 0) first_width_ = row.size();
  bool fits = row.size() == first_width_ || std::max(row.size(), first_width_) <= header_.width;
  for (size_t place = header_.width; fits && place < row.size(); ++place) {
    if (!row[place].empty()) fits = false;
  }
  if (fits) {
    met_short_row_ = met_short_row_ || row.size() != first_width_;
    return std::nullopt;
  }
  const bool by_header = row.size() > header_.width;
  return fmt::format(
      "the row has {} cells, but the {} has {}; a cell that holds {} must be in quotes", row.size(),
      by_header ? "header" : "first row",
      by_header ? header_.width : std::exchange(first_width_, header_.width),
      Cited({&header_.delimiter, 1}));
}

Problem ReadName(std::string_view cell, std::string& plain, std::string_view& name) {
  if (cell.size() > 1 && cell.starts_with('`') && AllDigits(cell.substr(1))) {
    cell.remove_prefix(1);
  } else if (cell.starts_with('`') || cell.starts_with("=\"")) {
    return fmt::format(
        "{} may be a name that is marked as text for a spreadsheet; remove the mark or, if it is "
        "part of the name, put an apostrophe before it",
        Cited(cell));
  }
  name = WithoutGuards(cell, plain);
  return std::nullopt;
}

bool NamesASum(std::string_view name) {
  for (const std::string_view colon : {":", "："}) {
    if (name.ends_with(colon)) name.remove_suffix(colon.size());
  }
  return std::any_of(kSumWords.begin(), kSumWords.end(), [&](std::string_view word) {
    return word.size() == name.size() &&
           absl::EqualsIgnoreCase({word.data(), word.size()}, {name.data(), name.size()});
  });
}

bool MentionsASum(std::string_view name) {
  return std::any_of(kSumWords.begin(), kSumWords.end(), [folded = Folded(name)](auto word) {
    return folded.starts_with(word) || folded.ends_with(word);
  });
}

}  // namespace hotledger
