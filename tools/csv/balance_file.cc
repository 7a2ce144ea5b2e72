#include "tools/csv/balance_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "engine/base/check.h"
#include "tools/common/progress_bar.h"
#include "tools/csv/csv_reader.h"
#include "tools/csv/csv_writer.h"
#include "tools/csv/currency.h"
#include "tools/csv/decimal.h"
#include "tools/csv/line_problems.h"

namespace hotledger {
namespace {

enum Column : size_t { kAccountColumn, kBalanceColumn, kAssetColumn, kOverdraftColumn, kOverLimit };

constexpr size_t kNoColumn = SIZE_MAX;
constexpr size_t kMostTitleLines = 100;

struct Header {
  bool Has(size_t column) const { return places[column] != kNoColumn; }

  std::string_view text{};  // From the header to the end of the file.
  size_t line = 0;
  char delimiter = ',';
  size_t width = 0;
  std::array<size_t, kBalanceColumns.size()> places{};
  std::string repeated{};
  std::vector<std::string> ignored{};
};

std::string Folded(std::string_view title) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(
      absl::StrReplaceAll({title.data(), title.size()}, {{"\u00A0", " "}, {"\u3000", " "}})));
}

std::string_view TitleOf(const BalanceFile& file, size_t column) {
  return file.columns[column].empty() ? kBalanceColumns[column] : file.columns[column];
}

Header ReadHeader(const BalanceFile& file, std::string_view text, size_t line, char delimiter) {
  Header header{.text = text, .line = line, .delimiter = delimiter};
  header.places.fill(kNoColumn);
  CsvReader row(text, delimiter, line);
  if (!row.Next() || row.line() != line) return header;
  header.width = row.size();
  std::array<std::string, kBalanceColumns.size()> titles;
  for (size_t column = 0; column < titles.size(); ++column) {
    titles[column] = Folded(TitleOf(file, column));
  }
  for (size_t place = 0; place < row.size(); ++place) {
    const auto* const found = std::find(titles.begin(), titles.end(), Folded(row[place]));
    if (found == titles.end()) {
      constexpr size_t kMostNamed = 12;
      if (!row[place].empty() && header.ignored.size() < kMostNamed) {
        header.ignored.push_back(Cited(row[place]));
      }
    } else if (std::exchange(header.places[static_cast<size_t>(found - titles.begin())], place) !=
               kNoColumn) {
      header.repeated = *found;
    }
  }
  return header;
}

// The header is the first row that names the account and the balance, which also reveals the
// delimiter. Lines above it are taken for a title, and skipped.
absl::StatusOr<Header> FindHeader(const BalanceFile& file, std::string_view text) {
  const auto failure = [&](size_t line, const std::string& what) {
    return absl::InvalidArgumentError(fmt::format("{} line {}: {}", file.path, line, what));
  };
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) {
    return absl::InvalidArgumentError(file.path + " is empty");
  }
  Header best{.line = 1};
  best.places.fill(kNoColumn);
  const auto rank = [](const Header& header) {
    return std::pair(
        static_cast<int>(header.Has(kAccountColumn)) + static_cast<int>(header.Has(kBalanceColumn)),
        header.width);
  };
  for (size_t line = 1; line <= kMostTitleLines && !text.empty() && rank(best).first < 2; ++line) {
    for (const char delimiter : {',', ';', '\t', '|'}) {
      Header header = ReadHeader(file, text, line, delimiter);
      if (rank(header) > rank(best)) best = std::move(header);
    }
    TakeLine(text);
  }
  for (size_t column = 0; column < kBalanceColumns.size(); ++column) {
    if (best.Has(column) || (column > kBalanceColumn && file.columns[column].empty())) continue;
    return failure(best.line,
                   fmt::format("no column is called {}{}{}; add a header, or name the column with "
                               "--{}-column",
                               Cited(TitleOf(file, column)), best.ignored.empty() ? "" : " among ",
                               fmt::join(best.ignored, ", "), kBalanceColumns[column]));
  }
  if (best.repeated.empty()) return best;
  return failure(best.line, fmt::format("two columns are called {}", Cited(best.repeated)));
}

// Words that label a totals row. Importing that row as an account would double the money.
constexpr auto kSumWords = std::to_array<std::string_view>(
    {"total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt", "gesamtergebnis",
     "合计", "总计", "合計", "總計", "小计"});

bool NamesASum(std::string_view account) {
  for (const std::string_view colon : {":", "："}) {
    if (account.ends_with(colon)) account.remove_suffix(colon.size());
  }
  return std::any_of(kSumWords.begin(), kSumWords.end(), [&](std::string_view word) {
    return word.size() == account.size() &&
           absl::EqualsIgnoreCase({word.data(), word.size()}, {account.data(), account.size()});
  });
}

bool MentionsASum(std::string_view account) {
  return std::any_of(kSumWords.begin(), kSumWords.end(), [name = Folded(account)](auto word) {
    return name.starts_with(word) || name.ends_with(word);
  });
}

struct RunningSum {
  // Returns whether `balance` equals the sum of the two or more balances before it.
  bool Add(Amount balance) {
    const bool same = rows++ >= 2 && balance != 0 && balance == sum;
    sum += balance;
    return same;
  }

  absl::int128 sum = 0;
  size_t rows = 0;
};

// Whether two adjacent cells could be one amount that was split at a comma, as 1,234.50 or
// NGN 1,234 would be without quotes.
bool MayBeOneAmount(std::string_view first, std::string_view second) {
  constexpr std::string_view kDigits = "0123456789";
  first.remove_prefix(std::min(first.find_first_of(kDigits), first.size()));
  return !first.empty() && first.size() <= 3 && first.front() != '0' && AllDigits(first) &&
         std::min(second.find_first_not_of(kDigits), second.size()) == 3;
}

// Sets `name` from the cell of an account or an asset. `name` may point into `plain`.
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

// Whether both are ISO 4217 codes, of different currencies.
bool Contradicts(std::string_view currency, const std::string& asset) {
  if (currency.empty() || !IsCurrencyCode(currency)) return false;
  const std::string code = absl::AsciiStrToUpper(asset);
  return code != currency && IsCurrencyCode(code);
}

// One pass over the rows below the header.
class RowReader {
 public:
  RowReader(const BalanceFile& file, const Header& header, AmountReader& amounts, bool need_cover)
      : file_(file),
        header_(header),
        amounts_(amounts),
        need_cover_(need_cover),
        csv_(header.text, header.delimiter, header.line),
        problems_(file.path) {}

  // Fails with kAborted if the file must be read again, now that the decimal mark is known.
  absl::StatusOr<BalanceTable> Read() {
    ProgressBar bar("reading");
    balances_.has_assets = header_.Has(kAssetColumn) || !file_.asset.empty();
    balances_.has_overdrafts = header_.Has(kOverdraftColumn);
    balances_.has_versions = false;
    csv_.Next();
    while (csv_.Next()) {
      Problem problem = CheckWidth();
      if (!problem) problem = ReadRow();
      if (problem) problems_.Add(csv_.line(), *std::move(problem));
      if (amounts_.TakeNeedToReread()) return absl::AbortedError("");
      if (csv_.line() % 16'384 == 0) {
        const auto size = std::ssize(header_.text);
        bar.Show(size - static_cast<int64_t>(csv_.bytes_left()), size);
      }
    }
    if (csv_.problem()) problems_.Add(csv_.line(), *csv_.problem());
    if (met_short_row_ && split_line_ != 0) {
      problems_.Add(split_line_,
                    "the balance and the cell after it may be one amount, as other rows have fewer "
                    "cells; put such amounts in quotes, or give every row all its cells");
    }
    balances_.Index([&](const Row& row, const Row& first) {
      problems_.Add(row.line, fmt::format("the account {} is repeated from line {}",
                                          Cited(row.account), first.line));
    });
    RETURN_IF_ERROR(problems_.ToStatus(absl::StatusCode::kInvalidArgument));
    return std::move(balances_);
  }

 private:
  std::string_view Cell(Column column) const { return csv_[header_.places[column]]; }

  // An amount with a bare comma in it shifts the cells after it, so a row may be longer than the
  // header only by empty cells, and only if all rows are.
  Problem CheckWidth() {
    if (first_width_ == 0) first_width_ = csv_.size();
    bool fits = csv_.size() == first_width_ || std::max(csv_.size(), first_width_) <= header_.width;
    for (size_t place = header_.width; fits && place < csv_.size(); ++place) {
      if (!csv_[place].empty()) fits = false;
    }
    if (fits) {
      met_short_row_ = met_short_row_ || csv_.size() != first_width_;
      if (split_line_ == 0 && header_.delimiter == ',' &&
          MayBeOneAmount(Cell(kBalanceColumn), csv_[header_.places[kBalanceColumn] + 1])) {
        split_line_ = csv_.line();
      }
      return std::nullopt;
    }
    const bool by_header = csv_.size() > header_.width;
    return fmt::format(
        "the row has {} cells, but the {} has {}; a cell that holds {} must be in quotes",
        csv_.size(), by_header ? "header" : "first row",
        by_header ? header_.width : std::exchange(first_width_, header_.width),
        Cited({&header_.delimiter, 1}));
  }

  Problem ReadRow() {
    constexpr FieldSchema kAccountField = SchemaOf("account");
    constexpr FieldSchema kAssetField = SchemaOf("asset");
    std::string_view account;
    std::string_view asset;
    if (Problem problem = ReadName(Cell(kAccountColumn), plain_account_, account)) return problem;
    if (Problem problem = ReadName(Cell(kAssetColumn), plain_asset_, asset)) return problem;
    if (account.empty()) return "the account is empty";
    if (!Allows(kAccountField, account)) {
      return fmt::format("{}, but is {}", Requirement(kAccountField), Cited(account));
    }
    if (IsScientific(Cell(kAccountColumn))) {
      return fmt::format(
          "the account {} is a number that a spreadsheet has shortened; save the column as text",
          Cited(account));
    }
    if (asset.empty() && NamesASum(account)) {
      return fmt::format(
          "{} looks like a totals row; delete it or, if it is an account, give it an asset",
          Cited(account));
    }
    if (asset.empty()) asset = file_.asset.empty() ? Open{}.asset : file_.asset;
    if (!Allows(kAssetField, asset)) {
      return fmt::format("{}, but is {}", Requirement(kAssetField), Cited(asset));
    }
    Row& row =
        balances_.Add({.account = account, .line = static_cast<uint32_t>(csv_.line())}, asset);
    const Problem problem = ReadAmounts(row);
    return problem ? problem : CheckNotASum(row);
  }

  Problem CheckNotASum(const Row& row) {
    asset_sums_.resize(balances_.assets().size());
    const bool of_asset = asset_sums_[row.asset].Add(row.balance);
    if (!(whole_sum_.Add(row.balance) || of_asset) || !MentionsASum(row.account))
      return std::nullopt;
    return fmt::format(
        "{} looks like a totals row, as it adds up those above; delete it or, if it is an account, "
        "move it to the top",
        Cited(row.account));
  }

  Problem ReadAmounts(Row& row) {
    if (Cell(kBalanceColumn).empty()) return "the balance is empty; write 0 if that is meant";
    currencies_.resize(balances_.assets().size());
    Amount over_limit = 0;
    for (const auto& [column, amount] :
         {std::pair(kBalanceColumn, &row.balance), std::pair(kOverdraftColumn, &row.overdraft),
          std::pair(kOverLimit, &over_limit)}) {
      if (Cell(column).empty()) continue;
      std::string_view& currency = currencies_[row.asset];
      const bool first_currency = currency.empty();
      Problem problem = amounts_.Read(Cell(column), row.line, currency, *amount);
      if (!problem && first_currency && Contradicts(currency, balances_.AssetOf(row))) {
        problem = fmt::format("{} is in {}, but the asset is {}", Cited(Cell(column)),
                              std::exchange(currency, {}), Cited(balances_.AssetOf(row)));
      }
      if (!problem && *amount < 0 && column != kBalanceColumn) {
        problem = Cited(Cell(column)) + " is negative; write it without the sign";
      }
      if (problem) return fmt::format("the {} {}", kBalanceColumns[column], *problem);
    }
    if (!need_cover_ || row.over_limit() <= over_limit) return std::nullopt;
    return fmt::format("the balance {} needs an overdraft of at least {}, but has {}",
                       ScaledText(row.balance, file_.scale), ScaledText(-row.balance, file_.scale),
                       balances_.has_overdrafts ? ScaledText(row.overdraft, file_.scale)
                                                : "none; add an \"overdraft\" column");
  }

  const BalanceFile& file_;
  const Header& header_;
  AmountReader& amounts_;
  const bool need_cover_;
  CsvReader csv_;
  LineProblems problems_;
  BalanceTable balances_;
  std::string plain_account_;
  std::string plain_asset_;
  size_t first_width_ = 0;
  bool met_short_row_ = false;
  size_t split_line_ = 0;  // The first line whose balance may have been split at a comma.
  RunningSum whole_sum_;
  std::vector<RunningSum> asset_sums_;
  std::vector<std::string_view> currencies_;  // The symbol or code seen so far, by asset.
};

}  // namespace

absl::StatusOr<BalanceTable> ReadBalances(const BalanceFile& file, bool need_cover) {
  ASSIGN_OR_RETURN(const std::string text, ReadText(file.path, file.encoding));
  ASSIGN_OR_RETURN(const Header header, FindHeader(file, text));
  if (!header.ignored.empty()) {
    Tell(fmt::format("hotledger: columns not read: {}\n", fmt::join(header.ignored, ", ")));
  }
  const char mark = file.decimal.empty() ? '\0' : file.decimal == "comma" ? ',' : '.';
  AmountReader amounts(file.scale, mark, header.delimiter);
  absl::StatusOr<BalanceTable> balances = RowReader(file, header, amounts, need_cover).Read();
  if (!absl::IsAborted(balances.status())) return balances;
  return RowReader(file, header, amounts, need_cover).Read();
}

}  // namespace hotledger
