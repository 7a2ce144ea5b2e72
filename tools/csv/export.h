// The `export`, `day-close` and `period-close` commands, which print CSV on standard output.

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
  std::string since;      // This and `until` bound that statement, or the period that is closed.
  std::string until;

  std::string date;     // The day, month or year that is closed,
  std::string through;  // and the last one, if there are several.
  std::string zone = "UTC";
};

absl::Status Export(const Location& location, const ExportFlags& flags);

// Prints each account's opening balance, what came in and went out, and its closing balance.
absl::Status CloseDay(const Location& location, const ExportFlags& flags);

// The same for any period, and with what came in and went out net of refunds.
absl::Status ClosePeriod(const Location& location, const ExportFlags& flags);

}  // namespace hotledger

#endif  // TOOLS_CSV_EXPORT_H_
