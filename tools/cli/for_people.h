#ifndef TOOLS_CLI_FOR_PEOPLE_H_
#define TOOLS_CLI_FOR_PEOPLE_H_

#include <string>

#include "hotledger/reply.h"

namespace hotledger {

// Formats a reply as lines and tables for a terminal.
std::string ForPeople(const Reply& reply);

}  // namespace hotledger

#endif  // TOOLS_CLI_FOR_PEOPLE_H_
