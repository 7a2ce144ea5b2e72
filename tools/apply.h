#ifndef TOOLS_APPLY_H_
#define TOOLS_APPLY_H_

#include <string>

#include "tools/where.h"

namespace hotledger {

// Runs the JSON Lines in `file`, or on standard input for "-", and prints a reply for each.
Exit Apply(const Where& where, const std::string& file);

}  // namespace hotledger

#endif  // TOOLS_APPLY_H_
