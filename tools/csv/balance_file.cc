#include "tools/csv/balance_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "engine/base/check.h"
#include "tools/common/progress_bar.h"
#include "tools/csv/currency.h"
#include "tools/csv/decimal.h"
#include "tools/csv/line_problems.h"
#include "tools/csv/setting_cells.h"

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
  kWindowColumn,
  kWindowZoneColumn,
  kWindowDayColumn,
  kAlertBelowColumn,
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
  RowReader(const BalanceText& source, AssetScales& scales, const AssetOfAccount& asset_of,
            AmountReader& amounts, AmountReader& counts, bool need_cover)
      : file_(source.file),
        header_(source.header),
        scales_(scales),
        asset_of_(asset_of),
        amounts_(amounts),
        counts_(counts),
        need_cover_(need_cover),
        csv_(header_.text, header_.delimiter, header_.line),
        width_(header_),
        problems_(file_.path) {}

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
      RETURN_IF_ERROR(failure_);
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
    for (const auto& [asset, doubt] : doubts_) {
      if (!doubt.settled && doubt.line != 0) problems_.Add(doubt.line, Explain(doubt, asset));
    }
    balances_.Index([&](const Row& row, const Row& first) {
      problems_.Add(row.line, fmt::format("the account {} is repeated from line {}",
                                          Cited(row.account), first.line));
    });
    RETURN_IF_ERROR(problems_.ToStatus(absl::StatusCode::kInvalidArgument));
    return std::move(balances_);
  }

 private:
  // Without --scale, 150 may be 150.00 or 1.50 for an asset with a scale of 2. Any amount of the
  // asset that has decimals settles that.
  struct Doubt {
    bool settled = false;
    size_t line = 0;  // Of the first amount without decimals, other than 0.
    std::string cell{};
  };

  std::string Explain(const Doubt& doubt, const std::string& asset) const {
    return fmt::format(
        "{} could be read two ways, as the asset {} has a scale of {} and none of its amounts has "
        "decimals; pass --scale {} if they are whole units, or else --minor-units",
        Cited(doubt.cell), Cited(asset), scales_.Of(asset), scales_.Of(asset));
  }

  // Sets the scale for the amounts of the row at hand.
  void UseScaleOf(std::string_view asset) {
    if (asset == scaled_asset_) return;
    scaled_asset_ = asset;
    failure_ = scales_.Check(asset);
    const std::optional<int> own = scales_.OwnOf(asset);
    scale_ = scales_.Of(asset);
    amounts_.SetScale(scale_, own                           ? "its asset's scale"
                              : scales_.flags().minor_units ? "with --minor-units the scale"
                                                            : "--scale");
    doubt_ = own > 0 && !scales_.flags().decimals ? &doubts_[scaled_asset_] : nullptr;
  }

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
    UseScaleOf(asset_of_ && !balances_.has_assets ? asset_of_(account) : asset);
    if (Problem problem = ReadAmounts(row)) return problem;
    if (Problem problem = ReadRestrictions(row)) return problem;
    return CheckNotASum(row);
  }

  // Leaves `setting` alone if the cell is empty.
  template <class Setting>
  Problem ReadSetting(Column column, const Row& row, Setting& setting) {
    const std::string_view cell = Cell(column);
    if (cell.empty()) return std::nullopt;
    const FieldSchema field = SchemaOf(kBalanceColumns[column]);
    if (field.kind == Kind::kLimit && Folded(cell) == "none") return std::nullopt;
    const bool money = column <= kWindowAmountColumn || column == kAlertBelowColumn;
    std::string_view currency;
    int64_t value = 0;
    Problem problem =
        money ? ReadMoney(column, row, value) : counts_.Read(cell, row.line, currency, value);
    if (!problem && (!currency.empty() || value < field.min || value > field.max)) {
      const int scale = money ? scale_ : 0;
      problem = fmt::format("{} is not a number from {} to {}{}", Cited(cell),
                            ScaledText(field.min, scale), ScaledText(field.max, scale),
                            field.kind == Kind::kLimit ? "; for no limit, leave it empty" : "");
    }
    if (problem) return fmt::format("the {} {}", field.name, *problem);
    setting = value;
    return std::nullopt;
  }

  Problem ReadRestrictions(Row& row) {
    const auto is_empty = [&](size_t place) { return csv_[place].empty(); };
    if (std::all_of(header_.places.begin() + kFrozenColumn, header_.places.end(), is_empty))
      return std::nullopt;
    Settings settings;
    Problem problem = ReadFrozen(Cell(kFrozenColumn), settings.frozen);
    const auto read = [&](Column column, auto& setting) {
      if (!problem) problem = ReadSetting(column, row, setting);
    };
    read(kMaxDebitColumn, settings.max_debit);
    read(kWindowAmountColumn, settings.window_amount);
    read(kWindowCountColumn, settings.window_count);
    read(kWindowMsColumn, settings.window_ms);
    read(kWindowOffsetColumn, settings.window_offset_ms);
    read(kWindowDayColumn, settings.window_day);
    read(kAlertBelowColumn, settings.alert_below);
    if (!problem) problem = ReadCalendar(Cell(kWindowColumn), Cell(kWindowZoneColumn), settings);
    if (!problem) balances_.Restrict(row, settings);
    return problem;
  }

  Problem ReadMoney(Column column, const Row& row, Amount& amount) {
    std::string_view& currency = currencies_[row.asset];
    const bool first_currency = currency.empty();
    if (Problem problem = amounts_.Read(Cell(column), row.line, currency, amount)) return problem;
    if (doubt_ != nullptr && amounts_.had_decimals()) doubt_->settled = true;
    if (doubt_ != nullptr && doubt_->line == 0 && amount != 0) {
      doubt_->line = row.line;
      doubt_->cell = Cell(column);
    }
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
                       ScaledText(row.balance, scale_), ScaledText(-row.balance, scale_),
                       balances_.has_overdrafts ? ScaledText(row.overdraft, scale_)
                                                : "none; add an \"overdraft\" column");
  }

  const BalanceFile& file_;
  const Header& header_;
  AssetScales& scales_;
  const AssetOfAccount& asset_of_;
  AmountReader& amounts_;
  AmountReader& counts_;  // For the columns that are not money.
  const bool need_cover_;
  CsvReader csv_;
  WidthCheck width_;
  LineProblems problems_;
  BalanceTable balances_;
  std::string plain_account_;
  std::string plain_asset_;
  absl::Status failure_;  // Stops the reading, unlike a problem of one line.
  std::string scaled_asset_;
  int scale_ = 0;
  std::map<std::string, Doubt> doubts_;
  Doubt* doubt_ = nullptr;  // That of `scaled_asset_`, if its amounts can be in doubt.
  size_t split_line_ = 0;   // The first line whose balance may have been split at a comma.
  RunningSum whole_sum_;
  std::vector<RunningSum> asset_sums_;
  std::vector<std::string_view> currencies_;  // The symbol or code seen so far, by asset.
};

}  // namespace

absl::StatusOr<std::unique_ptr<BalanceText>> LoadBalanceText(const BalanceFile& file) {
  ASSIGN_OR_RETURN(std::string text, ReadText(file.path, file.encoding));
  auto source = std::make_unique<BalanceText>(BalanceText{file, std::move(text)});
  ASSIGN_OR_RETURN(source->header, FindHeader(file.path, source->text, WantedColumnsOf(file)));
  if (!source->header.ignored.empty()) {
    Tell(fmt::format("hotledger: columns not read: {}\n", fmt::join(source->header.ignored, ", ")));
  }
  return source;
}

absl::StatusOr<BalanceTable> ReadBalances(const BalanceText& source, AssetScales& scales,
                                          bool need_cover, const AssetOfAccount& asset_of) {
  const std::string& decimal = source.file.decimal;
  const char mark = decimal.empty() ? '\0' : decimal == "comma" ? ',' : '.';
  AmountReader amounts(/*scale=*/0, mark, source.header.delimiter);
  AmountReader counts(/*scale=*/0, mark, source.header.delimiter);
  while (true) {  // Each of the two readers starts the file again at most once.
    absl::StatusOr<BalanceTable> balances =
        RowReader(source, scales, asset_of, amounts, counts, need_cover).Read();
    if (!absl::IsAborted(balances.status())) return balances;
  }
}

}  // namespace hotledger
