// The change feed of a token that may not see everything.

#ifndef ENGINE_QUERIES_SCOPED_FEED_H_
#define ENGINE_QUERIES_SCOPED_FEED_H_

#include <span>
#include <string>

#include "engine/access/visibility.h"

namespace hotledger {

// Like AppendFeedEntries, but only for what `scope` may see. Unless it may see all of an atomic
// group, the group's own entry is left out, and its steps stand alone.
void AppendScopedFeedEntries(std::string& out, std::span<const Entry> entries, const Scope& scope,
                             const AccountTable& accounts);

}  // namespace hotledger

#endif  // ENGINE_QUERIES_SCOPED_FEED_H_
