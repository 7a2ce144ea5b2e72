#ifndef TOOLS_MIRROR_MODULES_H_
#define TOOLS_MIRROR_MODULES_H_

#include "tools/mirror/database.h"

namespace hotledger {

// Loads the module for the URL's scheme, from beside the program or from where it is installed.
absl::StatusOr<std::unique_ptr<Database>> ConnectDatabase(const std::string& url);

}  // namespace hotledger

#endif  // TOOLS_MIRROR_MODULES_H_
