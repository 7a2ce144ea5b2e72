#ifndef TOOLS_CSV_CORRECTIONS_H_
#define TOOLS_CSV_CORRECTIONS_H_

#include <string>

#include "absl/status/status.h"
#include "tools/csv/comparison.h"

namespace hotledger {

// Writes the commands that make the ledger match the other side, as JSON Lines. If they are
// `guarded`, they carry an expected version, so an account that has changed since refuses them.
absl::Status WriteCorrections(const Comparison& both, const std::string& path, bool guarded);

}  // namespace hotledger

#endif  // TOOLS_CSV_CORRECTIONS_H_
