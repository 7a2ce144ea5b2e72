// The commands that look after a whole ledger.

#ifndef TOOLS_CLI_MAINTENANCE_H_
#define TOOLS_CLI_MAINTENANCE_H_

#include <string>

#include "tools/common/location.h"

namespace hotledger {

Exit VerifyLedger(const std::string& data);
Exit RebuildLedger(const std::string& data, bool trust_journal_end);
Exit BackUpLedger(const Location& location, const std::string& destination);
Exit RestoreLedger(const std::string& source, const std::string& data);

}  // namespace hotledger

#endif  // TOOLS_CLI_MAINTENANCE_H_
