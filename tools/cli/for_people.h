#ifndef TOOLS_CLI_FOR_PEOPLE_H_
#define TOOLS_CLI_FOR_PEOPLE_H_

#include <string>

#include "hotledger/reply.h"
#include "tools/cli/scales.h"

namespace hotledger {

// Formats the reply to `command` as lines and tables for a terminal.
std::string ForPeople(const Reply& reply, const Command& command, Scales& scales);

// The same in minor units, for a reply whose command doesn't matter.
std::string ForPeople(const Reply& reply);

}  // namespace hotledger

#endif  // TOOLS_CLI_FOR_PEOPLE_H_
