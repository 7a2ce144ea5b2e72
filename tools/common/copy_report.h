// Tells a daemon how far a backup or a mirror has got, for its status and its metrics.

#ifndef TOOLS_COMMON_COPY_REPORT_H_
#define TOOLS_COMMON_COPY_REPORT_H_

#include <chrono>
#include <optional>
#include <string>

#include "hotledger/hotledger.h"

namespace hotledger {

struct CopyReport {
  // Empty for a backup. A mirror with an empty name goes by that of its token.
  std::optional<std::string> mirror{};
  Seq seq = 0;  // The copy's last entry.
  // The copy has all that the ledger had at this moment, or at `time` if that is earlier.
  std::chrono::steady_clock::time_point read_at{};
  std::optional<Time> time{};
};

// `daemon` must be a client. The copy is sound even if this fails.
absl::Status SendCopyReport(Ledger& daemon, const CopyReport& report);

}  // namespace hotledger

#endif  // TOOLS_COMMON_COPY_REPORT_H_
