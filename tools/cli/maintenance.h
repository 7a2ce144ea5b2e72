// The verbs that verify, rebuild, back up and restore a whole ledger.

#ifndef TOOLS_CLI_MAINTENANCE_H_
#define TOOLS_CLI_MAINTENANCE_H_

#include <string>

#include "tools/common/location.h"

namespace hotledger {

Exit VerifyLedger(const Location& location);
Exit RebuildLedger(const Location& location, bool trust_journal_end);
Exit BackUpLedger(const Location& location, const std::string& destination);
Exit RestoreLedger(const std::string& source, const Location& location);

}  // namespace hotledger

#endif  // TOOLS_CLI_MAINTENANCE_H_
