// Reads the commands of `hotledger atomic`.

#ifndef TOOLS_CLI_TYPED_STEPS_H_
#define TOOLS_CLI_TYPED_STEPS_H_

#include <string>
#include <string_view>
#include <vector>

#include "engine/format/validate.h"

namespace hotledger {

// Each word is JSON, or the name of a file of it, or "-" for standard input, which is also read if
// there are no words. The JSON is a series of commands, or of arrays of them. `key` is the group's.
Problem ReadSteps(std::vector<std::string> words, std::string_view key, Steps& steps);

}  // namespace hotledger

#endif  // TOOLS_CLI_TYPED_STEPS_H_
