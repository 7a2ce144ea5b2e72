// Tells an archive's failures from the node's own. See IsArchiveFailure.

#ifndef ENGINE_HISTORY_ARCHIVE_ERRORS_H_
#define ENGINE_HISTORY_ARCHIVE_ERRORS_H_

#include <memory>

#include "engine/history/object_store.h"

namespace hotledger {

// Wraps `archive`, which must outlive the result, so that its errors pass IsArchiveFailure.
std::unique_ptr<ObjectStore> MarkArchiveFailures(ObjectStore& archive);

}  // namespace hotledger

#endif  // ENGINE_HISTORY_ARCHIVE_ERRORS_H_
