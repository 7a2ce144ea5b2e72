// Reads balances from CSV, as people and their spreadsheets save it.

#ifndef TOOLS_CSV_BALANCE_FILE_H_
#define TOOLS_CSV_BALANCE_FILE_H_

#include <array>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tools/csv/balance_table.h"

namespace hotledger {

inline constexpr auto kBalanceColumns = std::to_array<std::string_view>(
    {"account", "balance", "asset", "overdraft", "over_limit", "frozen", "max_debit",
     "window_amount", "window_count", "window_ms", "window_offset_ms"});

struct BalanceFile {
  std::string path{};
  int scale = 0;
  std::string decimal{};   // "point" or "comma", or empty to infer it from the amounts.
  std::string encoding{};  // Empty for UTF-8.
  std::string asset{};     // For rows without an asset. Empty means "default".
  // The file's titles for kBalanceColumns. An empty one means the standard title.
  std::array<std::string, kBalanceColumns.size()> columns{};
};

// Reads and checks the whole file. Fails with a list of the wrong lines. With
// `need_cover`, a negative balance is wrong unless the row's overdraft covers it.
absl::StatusOr<BalanceTable> ReadBalances(const BalanceFile& file, bool need_cover);

}  // namespace hotledger

#endif  // TOOLS_CSV_BALANCE_FILE_H_
