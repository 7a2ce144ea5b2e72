// The LABEL object, which says whose history an archive or a backup holds.

#ifndef ENGINE_HISTORY_ARCHIVE_LABEL_H_
#define ENGINE_HISTORY_ARCHIVE_LABEL_H_

#include <optional>
#include <string_view>

#include "engine/history/object_store.h"
#include "engine/store.h"

namespace hotledger {

inline constexpr std::string_view kArchiveLabel = "LABEL";

// Gives the format, the ledger's id, its history's id and its test clock, or nothing if there is no
// label. A format that is newer than this build's is kFailedPrecondition.
absl::StatusOr<std::optional<Identity>> ReadArchiveLabel(ObjectStore& store);

// Why a place whose label has another history id is refused, and what to do. A restored copy must
// not add to it unasked, or a drill would lock the real ledger out.
std::string ClaimAdvice(std::string_view place);

// Writes this build's format, and the ids and test clock of `identity`.
absl::Status WriteArchiveLabel(ObjectStore& store, const Identity& identity);

}  // namespace hotledger

#endif  // ENGINE_HISTORY_ARCHIVE_LABEL_H_
