// Audits a ledger's folder or any HistorySource, and compares it with digests that were kept apart.

#ifndef STORAGE_BACKUP_VERIFY_H_
#define STORAGE_BACKUP_VERIFY_H_

#include <filesystem>
#include <string>
#include <vector>

#include "engine/audit.h"
#include "storage/backup/history_source.h"

namespace hotledger {

// A digest and its seq, which are written SEQ:DIGEST.
struct SeqDigest {
  static absl::StatusOr<SeqDigest> Parse(std::string_view text);
  std::string Text() const;

  Seq seq = 0;
  HistoryDigest digest{};
};

struct VerifyOptions {
  Audit::Progress progress = [](Seq /*done*/, Seq /*total*/) {};
  std::vector<SeqDigest> expected{};  // Each is compared with a digest computed from the blocks.

  // The rest is only for a HistorySource.
  Seq from_seq = 0;  // Start at the newest snapshot before this seq, rather than at the start.
  std::filesystem::path scratch{};  // Where to make the scratch folder.
  Seq pass_entries = 1 << 25;       // A pass ends at the first snapshot after this many entries.
};

struct VerifyReport {
  Seq start_seq = 0;  // The entries up to here were not audited, and a snapshot stood for them.
  AuditReport audit{};
  HistoryDigest digest{};
};

// Damage, or a digest that differs, is kDataLoss.
absl::StatusOr<VerifyReport> VerifyStore(Store& store, const VerifyOptions& options);

// Works in passes from one snapshot to a later one, so that neither memory nor disk grows with the
// history of a ledger that has a retention. Each pass copies its entries into a new scratch store,
// and audits that. The snapshot that ends it is checked against the replay, and starts the next.
absl::StatusOr<VerifyReport> VerifySource(HistorySource& source, const VerifyOptions& options);

}  // namespace hotledger

#endif  // STORAGE_BACKUP_VERIFY_H_
