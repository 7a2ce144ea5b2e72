#ifndef TOOLS_MIRROR_MIRROR_H_
#define TOOLS_MIRROR_MIRROR_H_

#include <string>

#include "tools/common/location.h"

namespace hotledger {

struct MirrorPlace {
  std::string url;
  std::string table_prefix = "hotledger_";
};

// Copies the ledger into the tables at `place`, and follows it until the process is stopped. With
// `once`, it returns at the entry that is the ledger's last now.
absl::Status Mirror(const Location& location, const MirrorPlace& place, bool once);

}  // namespace hotledger

#endif  // TOOLS_MIRROR_MIRROR_H_
