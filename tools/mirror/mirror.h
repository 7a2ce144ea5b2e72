#ifndef TOOLS_MIRROR_MIRROR_H_
#define TOOLS_MIRROR_MIRROR_H_

#include <string>

#include "tools/common/location.h"

namespace hotledger {

struct MirrorPlace {
  std::string url;
  std::string table_prefix = "hotledger_";
};

struct MirrorFlags {
  bool once = false;           // Return at the entry that is the ledger's last now.
  bool from_snapshot = false;  // Empty tables start at the present, even if all history is there.
  // What the daemon calls this mirror. Without a name, a mirror that follows the ledger goes by
  // that of its token, and one that runs once doesn't report.
  std::string name;
};

// Copies the ledger into the tables at `place`, and follows it until the process is stopped.
absl::Status Mirror(const Location& location, const MirrorPlace& place, const MirrorFlags& flags);

}  // namespace hotledger

#endif  // TOOLS_MIRROR_MIRROR_H_
