#include "tools/cli/maintenance.h"

#include <fmt/core.h>

#include "storage/backup/backup.h"
#include "tools/common/progress_bar.h"

namespace hotledger {
namespace {

Exit Conclude(const absl::StatusOr<AuditReport>& report, ProgressBar& bar,
              std::string_view verdict) {
  const double seconds = bar.End();
  if (!report.ok()) return ReportDamage(report.status());
  return Report(Print(fmt::format(
      "{}: {} entries, {} accounts, {} open holds, chain checksum {:016x} ({:.1f} s)\n", verdict,
      report->entries, report->accounts, report->open_holds, report->checksum, seconds)));
}

}  // namespace

Exit VerifyLedger(const Location& location) {
  ProgressBar bar("verifying");
  const auto store =
      OpenStore(location.data, {.test_clock = location.test_clock, .access = StoreAccess::kRead});
  if (!store.ok()) return Conclude(store.status(), bar, "");
  return Conclude(Audit::Run(**store, {}, /*settle=*/false, bar.progress()), bar, "sound");
}

Exit RebuildLedger(const Location& location, bool trust_journal_end) {
  ProgressBar bar("rebuilding");
  absl::StatusOr<AuditReport> report;
  const auto fill = [&](Store& store) {
    report = Audit::Run(store, {}, /*settle=*/true, bar.progress());
    return report.status();
  };
  const absl::Status status =
      RebuildStore(location.data, trust_journal_end, fill, {.test_clock = location.test_clock});
  return Conclude(status.ok() ? report : status, bar, "rebuilt");
}

Exit BackUpLedger(const Location& location, const std::string& destination) {
  Location source = location;
  source.read_only = true;
  const auto ledger = OpenOrConnect(source, /*create=*/false);
  if (!ledger.ok()) return ReportDamage(ledger.status());
  ProgressBar bar("backing up");
  const absl::StatusOr<BackupReport> report = Backup(**ledger, destination, bar.progress());
  const double seconds = bar.End();
  if (!report.ok()) return ReportDamage(report.status());
  return Report(Print(fmt::format("backed up: {} entries, {} of them new ({:.1f} s)\n",
                                  report->entries, report->added, seconds)));
}

Exit RestoreLedger(const std::string& source, const Location& location) {
  ProgressBar bar("restoring");
  const absl::StatusOr<AuditReport> report =
      Restore(source, location.data, bar.progress(), location.test_clock);
  const Exit exit = Conclude(report, bar, "restored");
  if (report.ok()) StoreOptionsFor(location.data, /*create=*/true, std::nullopt).on_create();
  return exit;
}

}  // namespace hotledger
