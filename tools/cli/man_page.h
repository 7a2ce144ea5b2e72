// Generates the man page.

#ifndef TOOLS_CLI_MAN_PAGE_H_
#define TOOLS_CLI_MAN_PAGE_H_

#include <string>

#include "tools/cli/command_spec.h"

namespace hotledger {

// Returns hotledger(1) in roff, with the help of every verb.
std::string ManPage(const CommandSpec& program);

}  // namespace hotledger

#endif  // TOOLS_CLI_MAN_PAGE_H_
