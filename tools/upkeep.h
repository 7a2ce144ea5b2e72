// The commands that look after a whole ledger.

#ifndef TOOLS_UPKEEP_H_
#define TOOLS_UPKEEP_H_

#include <string>

#include "tools/where.h"

namespace hotledger {

Exit VerifyLedger(const std::string& data);
Exit RebuildLedger(const std::string& data, bool trust_journal_end);
Exit BackUpLedger(const Where& where, const std::string& destination);
Exit RestoreLedger(const std::string& source, const std::string& data);

}  // namespace hotledger

#endif  // TOOLS_UPKEEP_H_
