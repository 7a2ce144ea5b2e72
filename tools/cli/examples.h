// The examples at the end of each verb's help.

#ifndef TOOLS_CLI_EXAMPLES_H_
#define TOOLS_CLI_EXAMPLES_H_

#include <string>
#include <string_view>

namespace hotledger {

// Returns the "Examples:" section for a verb such as "hotledger token add", or "" if it has none.
// A new verb works without an example.
std::string ExamplesOf(std::string_view path);

}  // namespace hotledger

#endif  // TOOLS_CLI_EXAMPLES_H_
