// Reads balances from CSV, as people and their spreadsheets save it.

#ifndef TOOLS_CSV_BALANCE_FILE_H_
#define TOOLS_CSV_BALANCE_FILE_H_

#include <array>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tools/csv/balance_table.h"

namespace hotledger {

inline constexpr std::array<std::string_view, 5> kBalanceColumns = {"account", "balance", "asset",
                                                                    "overdraft", "over_limit"};

struct BalanceFile {
  std::string path{};
  int scale = 0;
  std::string decimal{};   // "point" or "comma", or empty if the file must settle it.
  std::string encoding{};  // Empty for UTF-8.
  std::string asset{};     // For rows that name none. Empty for the default.
  std::array<std::string, kBalanceColumns.size()> columns{};  // Their names, where those differ.
};

// Checks the whole file, and fails with kInvalidArgument and the lines that are wrong. With
// `need_cover`, that includes a debt that no overdraft covers.
absl::StatusOr<BalanceTable> ReadBalances(const BalanceFile& file, bool need_cover);

}  // namespace hotledger

#endif  // TOOLS_CSV_BALANCE_FILE_H_
