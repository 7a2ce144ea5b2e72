// A backup holds the journal's blocks in plain files. A restore derives everything else from them.

#ifndef STORAGE_BACKUP_BACKUP_H_
#define STORAGE_BACKUP_BACKUP_H_

#include <filesystem>

#include "engine/audit.h"
#include "hotledger/hotledger.h"

namespace hotledger {

struct BackupReport {
  Seq entries = 0;  // In the whole backup.
  Seq added = 0;    // By this run.
};

// Copies all that `ledger` has acknowledged into `folder`, which is new, empty, or holds an earlier
// backup of the same history. If it fails, that earlier backup is still whole.
absl::StatusOr<BackupReport> Backup(Ledger& ledger, const std::filesystem::path& folder,
                                    const Audit::Progress& progress);

// Makes a ledger with a new history id in `folder`, which is new or empty. The folder can be opened
// only once it has passed its audit. With `test_clock`, a backup without a test clock is refused.
absl::StatusOr<AuditReport> Restore(const std::filesystem::path& backup,
                                    const std::filesystem::path& folder,
                                    const Audit::Progress& progress,
                                    std::optional<Time> test_clock = std::nullopt);

}  // namespace hotledger

#endif  // STORAGE_BACKUP_BACKUP_H_
