// A backup is an archive that a command brings up to date, rather than a daemon.

#ifndef STORAGE_BACKUP_BACKUP_H_
#define STORAGE_BACKUP_BACKUP_H_

#include <filesystem>
#include <optional>
#include <string>

#include "engine/audit.h"
#include "hotledger/hotledger.h"
#include "storage/backup/stored_copy.h"

namespace hotledger {

struct BackupOptions {
  Audit::Progress progress = [](Seq /*done*/, Seq /*total*/) {};
  CheckDepth check = CheckDepth::kEveryByte;  // How closely what the backup holds is checked first.
  // The packed tokens and rate limits. Without them, the backup's older ones are deleted, because
  // they may hold a token that has since been revoked.
  std::optional<std::string> policy{};
  size_t segment_bytes = TierTuning().segment_bytes;
};

struct BackupReport {
  Seq start_seq = 0;  // A snapshot stands for the entries up to here.
  Seq entries = 0;    // The last seq in the backup.
  Seq added = 0;      // The entries that this run copied.
};

// Copies all that `ledger` has acknowledged into `backup`, which is empty or holds an earlier
// backup of the same history, in any format. If it fails, that earlier backup is still whole.
absl::StatusOr<BackupReport> Backup(Ledger& ledger, ObjectStore& backup,
                                    const BackupOptions& options);

// The same for a folder, which it creates if need be, and locks against other runs.
absl::StatusOr<BackupReport> Backup(Ledger& ledger, const std::filesystem::path& folder,
                                    const BackupOptions& options);

}  // namespace hotledger

#endif  // STORAGE_BACKUP_BACKUP_H_
