// Generates the scripts for shell completion.

#ifndef TOOLS_CLI_COMPLETION_H_
#define TOOLS_CLI_COMPLETION_H_

#include <string>

#include "tools/cli/command_spec.h"

namespace hotledger {

// Each script completes verbs and flags, and leaves other words to the shell's file completion.
std::string BashCompletion(const CommandSpec& program);
std::string ZshCompletion(const CommandSpec& program);
std::string FishCompletion(const CommandSpec& program);

}  // namespace hotledger

#endif  // TOOLS_CLI_COMPLETION_H_
