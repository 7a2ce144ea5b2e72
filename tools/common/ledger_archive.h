// Opens what --archive names, for the ledger in the folder `data`.

#ifndef TOOLS_COMMON_LEDGER_ARCHIVE_H_
#define TOOLS_COMMON_LEDGER_ARCHIVE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "engine/history/object_store.h"

namespace hotledger {

enum class ArchiveUse : uint8_t {
  kExistingLedger,  // Nothing is created.
  kMayCreateLedger,
  kClusterNode,  // An empty `data` may join a ledger that already has this archive.
};

// Returns null if `archive` is empty. A missing folder is made only if the ledger has not used it
// before, so that an archive whose disk is not mounted is never replaced by an empty one.
absl::StatusOr<std::shared_ptr<ObjectStore>> OpenArchiveOf(const std::string& data,
                                                           const std::string& archive,
                                                           ArchiveUse use);

// Records in `data` that the ledger has used `archive`. Call it once the ledger is open.
void NoteArchive(const std::string& data, const std::string& archive);

}  // namespace hotledger

#endif  // TOOLS_COMMON_LEDGER_ARCHIVE_H_
