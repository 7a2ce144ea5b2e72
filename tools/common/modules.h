// Loads the parts of the program that need large client libraries, so that only their users pay for
// those libraries.

#ifndef TOOLS_COMMON_MODULES_H_
#define TOOLS_COMMON_MODULES_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace hotledger {

// Returns the address of `function` in the module `file`, which is beside the program or where it
// is installed. `packages` is what a build needs in order to make that module.
absl::StatusOr<void*> LoadFromModule(const std::string& file, const char* function,
                                     std::string_view packages);

}  // namespace hotledger

#endif  // TOOLS_COMMON_MODULES_H_
