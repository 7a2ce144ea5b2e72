// Reads the backups that format 1 wrote: the label BACKUP, and numbered files of blocks.

#ifndef STORAGE_BACKUP_FORMAT1_BACKUP_H_
#define STORAGE_BACKUP_FORMAT1_BACKUP_H_

#include <memory>
#include <string_view>

#include "storage/backup/history_source.h"

namespace hotledger {

// Null if `objects`, which must outlive the result, holds no such backup.
absl::StatusOr<std::unique_ptr<HistorySource>> OpenFormat1Backup(ObjectStore& objects);

// Whether such a backup, or an interrupted attempt at one, could have written this file.
bool IsFormat1File(std::string_view name);

// Deletes all such files. The label goes first, so what an interruption leaves is never read.
absl::Status DeleteFormat1Backup(ObjectStore& objects);

}  // namespace hotledger

#endif  // STORAGE_BACKUP_FORMAT1_BACKUP_H_
