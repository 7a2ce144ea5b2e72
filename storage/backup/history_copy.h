// Fills a new store with part of a history, as segments, which is far faster than appending it.

#ifndef STORAGE_BACKUP_HISTORY_COPY_H_
#define STORAGE_BACKUP_HISTORY_COPY_H_

#include "engine/audit.h"
#include "storage/backup/history_source.h"

namespace hotledger {

// Copies the snapshot at `start_seq`, unless that is 0, and the entries and snapshots after it up
// to `last_seq`, which may be in the middle of a block. It checks every block's checksum and
// digest. `store` must be empty, and must be opened again before it is used.
absl::Status CopyHistory(HistorySource& source, Seq start_seq, Seq last_seq, Store& store,
                         const Audit::Progress& progress);

}  // namespace hotledger

#endif  // STORAGE_BACKUP_HISTORY_COPY_H_
