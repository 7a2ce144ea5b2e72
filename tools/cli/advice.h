// What the command line tells a person after a refusal, beyond the reply itself.

#ifndef TOOLS_CLI_ADVICE_H_
#define TOOLS_CLI_ADVICE_H_

#include <string>

#include "hotledger/hotledger.h"

namespace hotledger {

// Returns lines that say what to do about `reply`, or "". It may read from `ledger`, so unlike a
// recorded reply, the advice may differ from one replay to the next.
std::string AdviceAfter(Ledger& ledger, const Command& command, const Reply& reply);

}  // namespace hotledger

#endif  // TOOLS_CLI_ADVICE_H_
