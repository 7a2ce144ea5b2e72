#ifndef TOOLS_CSV_RECONCILE_H_
#define TOOLS_CSV_RECONCILE_H_

#include <string>

#include "tools/common/location.h"
#include "tools/csv/balance_file.h"
#include "tools/csv/snapshot.h"
#include "tools/mirror/mirror.h"

namespace hotledger {

struct ReconcileFlags {
  BalanceFile file;  // If its path is empty, the mirror is compared instead.
  MirrorPlace mirror;
  Moment at;
  std::string prefix;
  std::string corrections;
};

// Lists, as CSV, where a file or a mirror differs from the ledger. It changes neither.
Exit Reconcile(const Location& location, const ReconcileFlags& flags);

}  // namespace hotledger

#endif  // TOOLS_CSV_RECONCILE_H_
