// The `export` and `day-close` commands, which print CSV on standard output.

#ifndef TOOLS_CSV_EXPORT_H_
#define TOOLS_CSV_EXPORT_H_

#include <string>

#include "tools/common/location.h"
#include "tools/csv/snapshot.h"

namespace hotledger {

struct ExportFlags {
  ScaleFlags scale;
  std::string prefix;
  Moment at;

  std::string statement;  // If set, this account's entries are printed instead of balances.
  std::string since;
  std::string until;

  std::string date;  // The day that `day-close` reports.
  std::string zone = "UTC";
};

absl::Status Export(const Location& location, const ExportFlags& flags);

// Prints each account's opening balance, what came in and went out, and its closing balance.
absl::Status CloseDay(const Location& location, const ExportFlags& flags);

}  // namespace hotledger

#endif  // TOOLS_CSV_EXPORT_H_
