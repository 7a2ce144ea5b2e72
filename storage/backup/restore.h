// Makes a ledger from a backup or an archive, or from any other HistorySource.

#ifndef STORAGE_BACKUP_RESTORE_H_
#define STORAGE_BACKUP_RESTORE_H_

#include <filesystem>
#include <optional>
#include <string>

#include "engine/audit.h"
#include "storage/backup/history_source.h"

namespace hotledger {

struct RestoreOptions {
  Audit::Progress progress = [](Seq /*done*/, Seq /*total*/) {};
  // At most one of these two. The last entry is that at the seq, or the last whose corrected time
  // is not after the time.
  std::optional<Seq> until_seq{};
  std::optional<Time> until_time{};
  bool all_history = false;             // Copy even the entries that are older than `history_ms`.
  std::optional<std::string> policy{};  // The packed tokens and rate limits for the new ledger.
  std::optional<Time> test_clock{};     // If it is set, a source without a test clock is refused.
};

struct RestoreReport {
  Seq start_seq = 0;  // A snapshot stands for the entries up to here.
  LedgerSize size{};
  HistoryDigest digest{};
};

// Makes a ledger with a new history id in `folder`, which is new or empty, and can't be opened
// unless this succeeds. It checks the checksums and digests, but doesn't run the rules again.
absl::StatusOr<RestoreReport> Restore(HistorySource& source, const std::filesystem::path& folder,
                                      const RestoreOptions& options);

}  // namespace hotledger

#endif  // STORAGE_BACKUP_RESTORE_H_
