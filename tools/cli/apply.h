#ifndef TOOLS_CLI_APPLY_H_
#define TOOLS_CLI_APPLY_H_

#include <string>

#include "tools/common/location.h"

namespace hotledger {

// Runs the JSON Lines in `file`, or on standard input for "-", and prints a reply for each. A
// regular file is checked whole first, and nothing runs if any line of it is invalid.
Exit Apply(const Location& location, const std::string& file);

}  // namespace hotledger

#endif  // TOOLS_CLI_APPLY_H_
