#ifndef TOOLS_CSV_ADOPT_KEYS_H_
#define TOOLS_CSV_ADOPT_KEYS_H_

#include "tools/common/location.h"
#include "tools/csv/key_file.h"

namespace hotledger {

// Adopts each key of `file`, once all of it has been checked. The keys that the ledger has already
// used for something else are printed as CSV, and don't stop the others.
Exit AdoptKeys(const Location& location, const KeyFile& file, bool dry_run);

}  // namespace hotledger

#endif  // TOOLS_CSV_ADOPT_KEYS_H_
