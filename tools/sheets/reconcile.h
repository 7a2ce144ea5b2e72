#ifndef TOOLS_SHEETS_RECONCILE_H_
#define TOOLS_SHEETS_RECONCILE_H_

#include <string>

#include "tools/mirror/mirror.h"
#include "tools/sheets/balance_file.h"
#include "tools/sheets/snapshot.h"
#include "tools/where.h"

namespace hotledger {

struct ReconcileFlags {
  BalanceFile file;  // Without a path, the mirror is compared.
  MirrorPlace mirror;
  Moment at;
  std::string prefix;
  std::string corrections;
};

// Lists, as CSV, where a file or a mirror differs from the ledger. It changes neither.
Exit Reconcile(const Where& where, const ReconcileFlags& flags);

}  // namespace hotledger

#endif  // TOOLS_SHEETS_RECONCILE_H_
