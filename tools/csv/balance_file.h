// Reads balances from CSV, as people and their spreadsheets save it.

#ifndef TOOLS_CSV_BALANCE_FILE_H_
#define TOOLS_CSV_BALANCE_FILE_H_

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tools/csv/asset_scales.h"
#include "tools/csv/balance_table.h"
#include "tools/csv/csv_header.h"

namespace hotledger {

inline constexpr auto kBalanceColumns = std::to_array<std::string_view>(
    {"account", "balance", "asset", "overdraft", "over_limit", "frozen", "max_debit",
     "window_amount", "window_count", "window_ms", "window_offset_ms", "window", "window_zone",
     "window_day", "alert_below"});

struct BalanceFile {
  std::string path{};
  ScaleFlags scale{};
  std::string decimal{};   // "point" or "comma", or empty to infer it from the amounts.
  std::string encoding{};  // Empty for UTF-8.
  std::string asset{};     // For rows without an asset. Empty means "default".
  // The file's titles for kBalanceColumns. An empty one means the standard title.
  std::array<std::string, kBalanceColumns.size()> columns{};
};

// A file in memory, with its header found.
struct BalanceText {
  BalanceFile file;
  std::string text;
  Header header{};  // It views `text`.
};

absl::StatusOr<std::unique_ptr<BalanceText>> LoadBalanceText(const BalanceFile& file);

// Gives the asset whose scale applies to an account, in a file that names no assets.
using AssetOfAccount = std::function<std::string_view(std::string_view account)>;

// Reads and checks every row. Fails with a list of the wrong lines. With `need_cover`, a negative
// balance is wrong unless the row's overdraft covers it.
absl::StatusOr<BalanceTable> ReadBalances(const BalanceText& source, AssetScales& scales,
                                          bool need_cover,
                                          const AssetOfAccount& asset_of = nullptr);

}  // namespace hotledger

#endif  // TOOLS_CSV_BALANCE_FILE_H_
