#ifndef TOOLS_MIRROR_MIRROR_H_
#define TOOLS_MIRROR_MIRROR_H_

#include <string>

#include "tools/common/location.h"

namespace hotledger {

struct MirrorPlace {
  std::string url;
  std::string table_prefix = "hotledger_";
};

// Keeps the tables at `place` up with the ledger, for good, or `once` up to where it ends now.
absl::Status Mirror(const Location& location, const MirrorPlace& place, bool once);

}  // namespace hotledger

#endif  // TOOLS_MIRROR_MIRROR_H_
