#include "tools/csv/balance_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "engine/base/check.h"
#include "tools/common/progress_bar.h"
#include "tools/csv/csv_header.h"
#include "tools/csv/currency.h"
#include "tools/csv/decimal.h"
#include "tools/csv/line_problems.h"

namespace hotledger {
namespace {

// The places in kBalanceColumns.
enum Column : size_t {
  kAccountColumn,
  kBalanceColumn,
  kAssetColumn,
  kOverdraftColumn,
  kOverLimit,
  kFrozenColumn,
  kMaxDebitColumn,
  kWindowAmountColumn,
  kWindowCountColumn,
  kWindowMsColumn,
  kWindowOffsetColumn,
};

std::vector<WantedColumn> WantedColumnsOf(const BalanceFile& file) {
  std::vector<WantedColumn> columns;
  for (size_t column = 0; column < kBalanceColumns.size(); ++column) {
    const bool named = !file.columns[column].empty();
    columns.push_back({.name = kBalanceColumns[column],
                       .titles = {named ? file.columns[column] : kBalanceColumns[column]},
                       .required = named || column <= kBalanceColumn});
  }
  return columns;
}

// A plain "yes" doesn't tell whether the account may still be paid, so it is an error.
Problem ReadFrozen(std::string_view cell, Frozen& frozen) {
  const std::string word = Folded(cell);
  if (word.empty() || word == "no" || word == "n" || word == "false" || word == "f" ||
      word == "0") {
    return std::nullopt;
  }
  const auto* const found = std::find(kFrozenNames.begin(), kFrozenNames.end(), word);
  if (found == kFrozenNames.end()) {
    return fmt::format("frozen is {}; write {}", Cited(cell), SchemaOf("frozen").help);
  }
  frozen = static_cast<Frozen>(found - kFrozenNames.begin());
  return std::nullopt;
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

// Whether both are ISO 4217 codes, of different currencies.
bool Contradicts(std::string_view currency, const std::string& asset) {
  if (currency.empty() || !IsCurrencyCode(currency)) return false;
  const std::string code = absl::AsciiStrToUpper(asset);
  return code != currency && IsCurrencyCode(code);
}

// One pass over the rows below the header.
class RowReader {
 public:
  RowReader(const BalanceFile& file, const Header& header, AmountReader& amounts,
            AmountReader& counts, bool need_cover)
      : file_(file),
        header_(header),
        amounts_(amounts),
        counts_(counts),
        need_cover_(need_cover),
        csv_(header.text, header.delimiter, header.line),
        width_(header),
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
      if (amounts_.TakeNeedToReread() || counts_.TakeNeedToReread()) return absl::AbortedError("");
      if (csv_.line() % 16'384 == 0) {
        const auto size = std::ssize(header_.text);
        bar.Show(size - static_cast<int64_t>(csv_.bytes_left()), size);
      }
    }
    if (csv_.problem()) problems_.Add(csv_.line(), *csv_.problem());
    if (width_.met_short_row() && split_line_ != 0) {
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

  Problem CheckWidth() {
    if (Problem problem = width_.Check(csv_)) return problem;
    if (split_line_ == 0 && header_.delimiter == ',' &&
        MayBeOneAmount(Cell(kBalanceColumn), csv_[header_.places[kBalanceColumn] + 1])) {
      split_line_ = csv_.line();
    }
    return std::nullopt;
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
    if (Problem problem = ReadAmounts(row)) return problem;
    if (Problem problem = ReadRestrictions(row)) return problem;
    return CheckNotASum(row);
  }

  Problem ReadRestrictions(Row& row) {
    struct Limit {
      Column column;
      FieldSchema field;
      int64_t Settings::*value;
    };
    static constexpr auto kLimits = std::to_array<Limit>({
        {kMaxDebitColumn, SchemaOf("max_debit"), &Settings::max_debit},
        {kWindowAmountColumn, SchemaOf("window_amount"), &Settings::window_amount},
        {kWindowCountColumn, SchemaOf("window_count"), &Settings::window_count},
        {kWindowMsColumn, SchemaOf("window_ms"), &Settings::window_ms},
        {kWindowOffsetColumn, SchemaOf("window_offset_ms"), &Settings::window_offset_ms},
    });
    Settings settings;
    if (!Cell(kFrozenColumn).empty()) {
      if (Problem problem = ReadFrozen(Cell(kFrozenColumn), settings.frozen)) return problem;
    }
    for (const auto& [column, field, member] : kLimits) {
      const std::string_view cell = Cell(column);
      if (cell.empty() || (field.kind == Kind::kLimit && Folded(cell) == "none")) continue;
      int64_t& value = settings.*member;
      const bool money = column <= kWindowAmountColumn;
      std::string_view currency;
      Problem problem =
          money ? ReadMoney(column, row, value) : counts_.Read(cell, row.line, currency, value);
      if (!problem && (!currency.empty() || value < field.min || value > field.max)) {
        const int scale = money ? file_.scale : 0;
        problem = fmt::format("{} is not a number from {} to {}{}", Cited(cell),
                              ScaledText(field.min, scale), ScaledText(field.max, scale),
                              field.kind == Kind::kLimit ? "; for no limit, leave it empty" : "");
      }
      if (problem) return fmt::format("the {} {}", field.name, *problem);
    }
    balances_.Restrict(row, settings);
    return std::nullopt;
  }

  Problem ReadMoney(Column column, const Row& row, Amount& amount) {
    std::string_view& currency = currencies_[row.asset];
    const bool first_currency = currency.empty();
    if (Problem problem = amounts_.Read(Cell(column), row.line, currency, amount)) return problem;
    if (first_currency && Contradicts(currency, balances_.AssetOf(row))) {
      return fmt::format("{} is in {}, but the asset is {}", Cited(Cell(column)),
                         std::exchange(currency, {}), Cited(balances_.AssetOf(row)));
    }
    if (amount >= 0 || column == kBalanceColumn) return std::nullopt;
    return Cited(Cell(column)) + " is negative; write it without the sign";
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
      if (const Problem problem = ReadMoney(column, row, *amount)) {
        return fmt::format("the {} {}", kBalanceColumns[column], *problem);
      }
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
  AmountReader& counts_;  // For the columns that are not money.
  const bool need_cover_;
  CsvReader csv_;
  WidthCheck width_;
  LineProblems problems_;
  BalanceTable balances_;
  std::string plain_account_;
  std::string plain_asset_;
  size_t split_line_ = 0;  // The first line whose balance may have been split at a comma.
  RunningSum whole_sum_;
  std::vector<RunningSum> asset_sums_;
  std::vector<std::string_view> currencies_;  // The symbol or code seen so far, by asset.
};

}  // namespace

absl::StatusOr<BalanceTable> ReadBalances(const BalanceFile& file, bool need_cover) {
  ASSIGN_OR_RETURN(const std::string text, ReadText(file.path, file.encoding));
  ASSIGN_OR_RETURN(const Header header, FindHeader(file.path, text, WantedColumnsOf(file)));
  if (!header.ignored.empty()) {
    Tell(fmt::format("hotledger: columns not read: {}\n", fmt::join(header.ignored, ", ")));
  }
  const char mark = file.decimal.empty() ? '\0' : file.decimal == "comma" ? ',' : '.';
  AmountReader amounts(file.scale, mark, header.delimiter);
  AmountReader counts(/*scale=*/0, mark, header.delimiter);
  while (true) {  // Each of the two readers starts the file again at most once.
    absl::StatusOr<BalanceTable> balances =
        RowReader(file, header, amounts, counts, need_cover).Read();
    if (!absl::IsAborted(balances.status())) return balances;
  }
}

}  // namespace hotledger
