// An archive or a backup as a whole: what it should hold, and whether it does.

#ifndef STORAGE_BACKUP_STORED_COPY_H_
#define STORAGE_BACKUP_STORED_COPY_H_

#include <functional>
#include <optional>
#include <string>

#include "storage/backup/history_source.h"

namespace hotledger {

inline constexpr std::string_view kBackupRangeObject = "RANGE";

// What a backup held when its last run finished, so that the loss of its first or last segments is
// noticed. An archive has none.
struct BackupRange {
  static absl::StatusOr<std::optional<BackupRange>> Read(ObjectStore& store);
  absl::Status Write(ObjectStore& store) const;

  uint64_t finished = 0;  // 0 until the first run has finished.
  uint64_t start_seq = 0;
  uint64_t last_seq = 0;
};

// Like OpenStoredSource, but it reads only the present format, and accepts an unfinished backup.
// Null if there is no label.
absl::StatusOr<std::unique_ptr<HistorySource>> OpenArchiveSource(ObjectStore& objects);

enum class CheckDepth : uint8_t { kIndexes, kEveryByte };

// Checks that no object from `from_seq` on is missing, changed or another history's. It doesn't run
// the rules. `progress` gets bytes.
absl::Status CheckStoredCopy(HistorySource& copy, Seq from_seq, CheckDepth depth,
                             const std::function<void(int64_t done, int64_t total)>& progress);

}  // namespace hotledger

#endif  // STORAGE_BACKUP_STORED_COPY_H_
