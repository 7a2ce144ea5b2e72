#ifndef TOOLS_SHEETS_IMPORT_H_
#define TOOLS_SHEETS_IMPORT_H_

#include "tools/sheets/balance_file.h"
#include "tools/where.h"

namespace hotledger {

// Opens the accounts of `file` with their balances, once all of it has been checked.
Exit Import(const Where& where, const BalanceFile& file, bool dry_run);

}  // namespace hotledger

#endif  // TOOLS_SHEETS_IMPORT_H_
