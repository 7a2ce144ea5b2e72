#ifndef TOOLS_CSV_IMPORT_H_
#define TOOLS_CSV_IMPORT_H_

#include "tools/common/location.h"
#include "tools/csv/balance_file.h"

namespace hotledger {

// Opens the accounts of `file` with their balances, once all of it has been checked.
Exit Import(const Location& location, const BalanceFile& file, bool dry_run);

}  // namespace hotledger

#endif  // TOOLS_CSV_IMPORT_H_
