#include "tools/upkeep.h"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <utility>

#include "storage/backup.h"

namespace hotledger {
namespace {

// On standard error, if that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(std::string_view label) : label_(label) { Show(0, 1); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  Audit::Progress progress() {
    return [this](Seq done, Seq total) { Show(done, total); };
  }

  // Clears the bar, and returns the seconds since it appeared.
  double End() const {
    if (visible_) Tell("\r\033[K");
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  void Show(Seq done, Seq total) {
    constexpr int kWidth = 40;
    const auto percent = static_cast<int>(100 * done / std::max<Seq>(total, 1));
    if (!visible_ || percent == std::exchange(percent_, percent)) return;
    Tell(fmt::format("\r{} [{:{}}] {}%", label_,
                     std::string(static_cast<size_t>(kWidth * percent / 100), '#'), kWidth,
                     percent));
  }

  std::string_view label_;
  bool visible_ = isatty(STDERR_FILENO) != 0;
  int percent_ = -1;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

Exit Conclude(const absl::StatusOr<AuditReport>& report, const ProgressBar& bar,
              std::string_view verdict) {
  const double seconds = bar.End();
  if (!report.ok()) return ReportDamage(report.status());
  return Report(Print(fmt::format(
      "{}: {} entries, {} accounts, {} open holds, chain checksum {:016x} ({:.1f} s)\n", verdict,
      report->entries, report->accounts, report->open_holds, report->checksum, seconds)));
}

}  // namespace

Exit VerifyLedger(const std::string& data) {
  ProgressBar bar("verifying");
  const auto store = OpenStore(data, {});
  if (!store.ok()) return Conclude(store.status(), bar, "");
  return Conclude(Audit::Run(**store, {}, /*settle=*/false, bar.progress()), bar, "sound");
}

Exit RebuildLedger(const std::string& data, bool trust_journal_end) {
  ProgressBar bar("rebuilding");
  absl::StatusOr<AuditReport> report;
  const absl::Status status = RebuildStore(data, trust_journal_end, [&](Store& store) {
    report = Audit::Run(store, {}, /*settle=*/true, bar.progress());
    return report.status();
  });
  return Conclude(status.ok() ? report : status, bar, "rebuilt");
}

Exit BackUpLedger(const Where& where, const std::string& destination) {
  const auto ledger = Reach(where, /*create=*/false);
  if (!ledger.ok()) return ReportDamage(ledger.status());
  ProgressBar bar("backing up");
  const absl::StatusOr<BackupReport> report = Backup(**ledger, destination, bar.progress());
  const double seconds = bar.End();
  if (!report.ok()) return ReportDamage(report.status());
  return Report(Print(fmt::format("backed up: {} entries, {} of them new ({:.1f} s)\n",
                                  report->entries, report->added, seconds)));
}

Exit RestoreLedger(const std::string& source, const std::string& data) {
  ProgressBar bar("restoring");
  const absl::StatusOr<AuditReport> report = Restore(source, data, bar.progress());
  const Exit exit = Conclude(report, bar, "restored");
  if (report.ok()) StoreOptionsFor(data, /*create=*/true).on_create();
  return exit;
}

}  // namespace hotledger
